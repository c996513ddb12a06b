import numpy as np
import pytest

from tests.training.stand_ins import RATE, REST, standing, walking, write_avatar
from training.lifter.corpus import Corpus
from training.lifter.staging import gathered, stage
from training.lifter.take import calibrate
from training.lifter.wardrobe import pack_avatar


@pytest.fixture(scope="package")
def avatar(tmp_path_factory):
    return pack_avatar(write_avatar(tmp_path_factory.mktemp("avatars") / "blobs.glb"))


@pytest.fixture(scope="package")
def two_takes():
    return Corpus([calibrate("01_01", standing(3), RATE), calibrate("01_02", walking(3), RATE)], np.ones(2))


@pytest.fixture(scope="package")
def shots(two_takes):
    rng = np.random.default_rng(0)
    return gathered([stage(rng, two_takes, [REST], 16) for _ in range(48)], np.stack)
