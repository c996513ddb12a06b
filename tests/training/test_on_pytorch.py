"""Filming and training must agree with refpipe's own code. These need the `training` extra."""

from dataclasses import replace

import av
import numpy as np
import pytest

pytest.importorskip("torch", reason="this needs the training extra")

import torch

from refpipe.core.filmed.track import LEGS, MIRRORED, body_height
from refpipe.core.shipped import shipped
from refpipe.solving.lifter import network
from refpipe.solving.lifter.features import RATE, READS
from refpipe.solving.observe import leg_swaps
from refpipe.tracking.models.files import find_models
from refpipe.tracking.models.networks import LANDMARK_PX, Detector, Landmarker, Region, crop
from refpipe.tracking.models.quantising import landmarks_only
from refpipe.tracking.opinions import blend
from tests.support import SAMPLE, degrees_apart
from training.lifter import filmed, model
from training.lifter.blazepose import BlazePose
from training.lifter.examples import bridged, examples
from training.lifter.faultless import faultless
from training.lifter.follow import blended, follow, unswapped
from training.lifter.loss import loss
from training.lifter.render import Renderer, Studio
from training.lifter.staging import Staged
from training.lifter.tensors import DEVICE, ON_GPU, PIXEL, tensor
from training.lifter.train import Learner, Plan, train

WEIGHTS = shipped("data/prior.npz")
ROUNDING = 0.1 if ON_GPU else 0.001  # a GPU works in half precision


def plain(values):
    return values.detach().float().cpu().numpy()


def on_device(shots, rows):
    return Staged(**{name: tensor(values[rows]) for name, values in vars(shots).items()})


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def perfect(shots):
    """Wide shots, as a tracker without faults would read them."""
    staged = on_device(shots, shots.close == 0)
    readings = torch.zeros(*staged.height.shape, 33, 6, device=DEVICE)
    seen = torch.ones_like(staged.height, dtype=bool)
    readings[:, :, READS] = faultless(filmed.usable(staged, readings, seen))
    return filmed.usable(staged, readings, seen)


def test_the_network_is_the_products_and_shots_do_not_leak_into_each_other(perfect):
    inputs = examples(perfect[:3], 1)[0]
    out = model.forward(model.load_weights(WEIGHTS), inputs.flatten(0, 1), model.link([perfect.length] * 3))
    expected = network.forward(network.load_weights(), plain(inputs))
    assert abs(plain(out).reshape(expected.shape) - expected).max() < ROUNDING


@pytest.mark.parametrize("spoiling", [0, 1])
def test_the_shipped_weights_give_about_the_answers_of_the_examples(perfect, spoiling):
    inputs, answers = map(plain, examples(perfect, spoiling))
    said, true = (
        columns[..., network.VECTORS].reshape(-1, len(network.VECTOR_NAMES), 3)
        for columns in (network.forward(network.load_weights(), inputs), answers)
    )
    assert np.median(degrees_apart(said, true)[:, : len(network.BONES)], 0).max() < 20


def test_gaps_are_bridged_and_measured():
    kept = tensor([[False, True, False, False, True, False]])
    values, gaps = bridged(tensor([9.0, 1, 9, 9, 4, 9]).view(1, 6, 1, 1), kept)
    assert values.flatten().tolist() == pytest.approx([1, 1, 2, 3, 4, 4])
    assert gaps[0, 1:5].tolist() == [0, 3, 3, 0]


def test_steps_lower_the_loss(perfect):
    batch = [values.flatten(0, 1) for values in examples(perfect[:2], 0)]
    weights, links = model.initial_weights(batch[0].shape[1]), model.link([perfect.length] * 2)
    first = loss(model.forward(weights, batch[0], links), batch[1], links).item()
    learner = Learner(weights, batch, links, 0)
    for _ in range(4):
        learner.learn(*batch, 1)
    assert loss(model.forward(weights, batch[0], links), batch[1], links).item() < 0.9 * first


def test_training_on_stored_shots_writes_weights_like_the_products(perfect, tmp_path):
    perfect.save(tmp_path / "train.pt")
    groups, plan = filmed.load([tmp_path / "train.pt"] * 2), Plan(seconds=0.01, batch=32)
    assert [len(group) for group in groups] == [2 * len(perfect)]
    train(model.load_weights(WEIGHTS), groups, perfect[:2], plan, tmp_path / "prior.npz")
    with np.load(tmp_path / "prior.npz") as stored:
        assert set(stored.files) == set(network.load_weights())
        assert 0 < abs(stored["stem"] - network.load_weights()["stem"]).max() < 0.01


@pytest.mark.parametrize("which", ["full", "heavy"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_blazepose_reads_as_it_does_on_litert(which, mirrored):
    with av.open(SAMPLE) as video:
        image = next(video.decode(video=0)).to_ndarray(format="rgb24")
    models, size = find_models(), np.array(image.shape[1::-1])
    pixels = crop(image, 1, Detector(models.detector).propose(image, 1, Region(size / 2, size.max()), 0.3)[0])
    exact = Landmarker(landmarks_only(getattr(models, which)).packed())
    expected = exact.read(pixels, Region(np.zeros(2), LANDMARK_PX), mirrored)
    crops = (tensor(pixels[None]) / 255).to(PIXEL)
    points, visibility, world, _ = map(plain, BlazePose(getattr(models, which)).read(crops, mirrored))
    assert expected.presence > 0.9
    assert abs(points[0, :33] * LANDMARK_PX - expected.points).max() < 20 * ROUNDING
    assert abs(world[0] - expected.world).max() < ROUNDING
    assert abs(visibility[0] - expected.visibility).max() < ROUNDING


def test_readings_are_blended_and_unswapped_as_refpipe_does_it():
    rng, times = np.random.default_rng(0), np.arange(24) / RATE
    quick = rng.normal(0, 1, (33, 6)) + rng.normal(0, 0.001, (24, 33, 6))
    careful = quick[::4] + rng.normal(0, 0.05, (6, 33, 6))
    careful[2, 15] += 5  # a slip
    quick[7:9, LEGS] = quick[7:9, MIRRORED[LEGS]]
    tall = tensor([np.median(body_height(quick[..., :2]))])
    mixed = blend(times, quick, dict(zip(range(0, 24, 4), careful, strict=True)))
    ours = blended(tensor(quick[None]).float(), tensor(careful[None]).float(), 4, tall)
    assert abs(plain(ours[0]) - mixed).max() < 1e-5
    changed = (unswapped(ours, tall.float()) != ours)[0].flatten(1).any(1)
    assert changed.tolist() == leg_swaps(times, mixed[..., :2]).tolist() and changed.sum() == 2


def test_the_avatar_is_drawn_in_its_crop_and_nobody_is_seen_in_an_empty_scene(shots, avatar):
    packed = {part: [values] for part, values in avatar.items()} | {"sky": [avatar["texture"]]}
    studio, staged = Studio(packed, np.random.default_rng(0), 1), on_device(shots, shots.close == 0)
    staged = Staged(**{name: values[:1] for name, values in vars(staged).items()})
    gone = staged.matrices.clone()
    gone[..., 2, 3] -= 100
    crops = []
    for matrices in (staged.matrices, gone):
        torch.manual_seed(0)
        render = Renderer(studio, replace(staged, matrices=matrices))
        crops.append(plain(render(0, staged.region[:, 0]))[0])
    body, middle = abs(crops[0] - crops[1]).max(-1) > 0.02, slice(116, 140)
    assert body[middle, middle].mean() > 0.1 and body.mean() < 0.1
    full = BlazePose(find_models().full)
    readings, seen = follow(render, replace(staged, region=staged.region[:, :3]), full, full, 4)
    assert readings.shape == (1, 3, 33, 6) and not seen.any()
