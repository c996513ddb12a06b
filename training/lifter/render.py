"""Render the crops that BlazePose reads, one frame of every shot in a batch at a time."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from refpipe.tracking.models.networks import LANDMARK_PX
from training.lifter.cast import decoded, load_cast, with_folds
from training.lifter.clothes import dress
from training.lifter.kernels import launch
from training.lifter.looks import draw_looks
from training.lifter.scenery import backdrop
from training.lifter.staging import Staged
from training.lifter.tensors import DEVICE, PIXEL, tensor, uniform, unit
from training.lifter.wardrobe import Wardrobe

BACKDROPS = 240
# A crop is the mean of four samples, each a little off in pixels and in shutters. A fifth pass is the sun's.
SAMPLE_OFFSETS = ((-0.125, -0.375), (0.375, -0.125), (0.125, 0.375), (-0.375, 0.125))
PASS_LAGS = (-0.375, 0.125, -0.125, 0.375, 0)
PASSES = len(PASS_LAGS)
LONGEST_SHUTTER = 0.9  # frames
SHADOW_PX_A_METRE = 100
CROP_CHANNELS = 8  # five are spare, to suit the GPU's convolutions


class Studio:
    """What every batch is rendered from."""

    def __init__(self, wardrobe: Wardrobe, rng: Generator, backdrops: int = BACKDROPS) -> None:
        skies = [decoded(sky) for sky in wardrobe["sky"]]
        self.cast = load_cast(wardrobe)
        self.skins = tensor(np.stack([with_folds(decoded(texture)) for texture in wardrobe["texture"]]))
        self.backdrops = tensor(np.stack([backdrop(skies, rng) for _ in range(backdrops)]))


def leaning(regions: Tensor) -> Tensor:
    """Return the turn from each crop to its picture."""
    cos, sin = regions[:, 3].cos(), regions[:, 3].sin()
    return torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)


class Renderer:
    """One batch of shots, dressed and lit.

    A pass's camera is four rows, which take a point to x and y in pixels times w, to w, and to its depth
    behind the hips.
    """

    def __init__(self, studio: Studio, shots: Staged[Tensor]) -> None:
        avatars, count = shots.avatar.long(), len(shots.avatar)
        self._studio, self._shots, self._cast = studio, shots, studio.cast[avatars]
        self._points, self._cloth = dress(self._cast, studio.skins, avatars)
        looks = draw_looks(shots, len(studio.backdrops))
        self._sun, self._looks = looks["sun"], torch.cat(list(looks.values()), 1)
        self._lags = tensor(PASS_LAGS) * uniform(count, 1) ** 2 * LONGEST_SHUTTER
        self._offsets = tensor(SAMPLE_OFFSETS)
        self._spots = self._points.new_empty(count, PASSES, self._points.shape[1], 4)
        self._facing = self._points.new_empty(count, PASSES, self._points.shape[1], 3)
        self._nearest = self._cast.faces.new_empty(count, PASSES, LANDMARK_PX, LANDMARK_PX)
        self._colours = self._points.new_empty(count, LANDMARK_PX, LANDMARK_PX, 3)
        self._crops = torch.zeros(count, LANDMARK_PX, LANDMARK_PX, CROP_CHANNELS, dtype=PIXEL, device=DEVICE)

    def _sun_camera(self, frame: int) -> Tensor:
        shots, sun = self._shots, self._sun
        right = unit(torch.linalg.cross(sun, shots.eye - shots.hips[:, 0])) * SHADOW_PX_A_METRE
        rows = torch.stack([right, torch.linalg.cross(sun, right), torch.zeros_like(sun), -sun], 1)
        at_hips = tensor([LANDMARK_PX / 2, LANDMARK_PX / 2, 1, 0])[:, None]
        return torch.cat([rows, at_hips - rows @ shots.hips[:, frame, :, None]], 2)

    def _sample_cameras(self, frame: int, to_crop: Tensor) -> Tensor:
        shots = self._shots
        rotation, hips = shots.rotation[:, frame], shots.hips[:, frame]
        ahead = rotation[:, None, 2:].expand(-1, len(SAMPLE_OFFSETS), -1, -1)
        across = (to_crop @ rotation)[:, None] + self._offsets[..., None] * ahead
        rows = torch.cat([across, ahead, ahead], 2)
        shift = -(rows @ shots.eye[:, None, :, None])
        shift[:, :, 3] = -(ahead @ hips[:, None, :, None])[:, :, 0]
        return torch.cat([rows, shift], 3)

    def __call__(self, frame: int, regions: Tensor) -> Tensor:
        """Regions are x, y, side and lean. The next call writes over the crops that this one returns."""
        shots, cast, studio = self._shots, self._cast, self._studio
        now, following = shots.matrices[:, frame, None], shots.matrices[:, frame + 1, None]
        matrices = (now + (following - now) * self._lags[..., None, None, None]).contiguous()
        pixel = regions[:, 2, None, None] / LANDMARK_PX
        linear = leaning(regions) * pixel
        corner = (regions[:, :2] - linear.sum(2) * (LANDMARK_PX - 1) / 2)[..., None]
        inverse = linear.mT / pixel**2
        to_picture, to_crop = torch.cat([linear, corner], 2), torch.cat([inverse, -inverse @ corner], 2)
        cameras = torch.cat([self._sample_cameras(frame, to_crop), self._sun_camera(frame)[:, None]], 1)
        frames = torch.cat([to_picture.flatten(1), shots.rotation[:, frame].flatten(1)], 1)

        passes, pixels = len(regions) * PASSES, len(regions) * LANDMARK_PX**2
        points, faces = self._points.shape[1], cast.faces.shape[1]
        skin, mesh = (self._points, cast.normals, cast.bones, cast.weights), (points, faces, cast.faces)
        drawn = self._spots, self._facing, self._cloth, self._nearest
        scene = cameras, frames, self._looks, studio.skins, studio.backdrops
        launch("skin", passes * points, points, *skin, matrices, cameras, self._spots, self._facing)
        launch("raster", passes * faces, *mesh, self._spots, self._nearest.fill_(-1))
        launch("shade", pixels, *mesh, *drawn, *scene, self._colours)
        launch("develop", pixels, frame, self._colours, self._looks, self._crops)
        return self._crops
