"""MediaPipe's own PoseLandmarker, as another runtime for the same model files."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import flatbuffers
import mediapipe as mp
import numpy as np
from mediapipe.tasks.metadata import metadata_schema_py_generated as metadata
from mediapipe.tasks.metadata import schema_py_generated as schema
from mediapipe.tasks.python import BaseOptions, vision

from refpipe.core.arrays import Array, norm
from refpipe.core.filmed.track import LANDMARKS, middle
from refpipe.tracking.models.networks import Region, Sighting, crop

CROP_PX = 384
# Timestamps this far apart leave MediaPipe's causal filter, which delays events, nothing to do.
STEP_MS = 100_000
# The next crop's side, in distances from the hips to the furthest landmark. It gets there by this share a
# picture, since a crop that jumps loses the subject.
SIDE_IN_REACHES, RESIZING = 2.9, 0.3
# The mean and the spread that each model's input levels are scaled by.
DETECTOR_LEVELS, LANDMARK_LEVELS = (127.5, 127.5), (0, 255)


def _with_metadata(path: Path, mean: float, spread: float) -> bytes:
    """Add the note on input scaling that PoseLandmarker looks for in a model."""
    model = schema.ModelT.InitFromObj(schema.Model.GetRootAs(bytearray(path.read_bytes()), 0))
    image, scaling = metadata.TensorMetadataT(), metadata.ProcessUnitT()
    image.content = metadata.ContentT()
    image.content.contentPropertiesType = metadata.ContentProperties.ImageProperties
    image.content.contentProperties = metadata.ImagePropertiesT()
    image.content.contentProperties.colorSpace = metadata.ColorSpaceType.RGB
    scaling.optionsType = metadata.ProcessUnitOptions.NormalizationOptions
    scaling.options = metadata.NormalizationOptionsT()
    scaling.options.mean, scaling.options.std = [mean], [spread]
    image.processUnits = [scaling]
    graph, notes = metadata.SubGraphMetadataT(), metadata.ModelMetadataT()
    graph.inputTensorMetadata = [image]
    graph.outputTensorMetadata = [metadata.TensorMetadataT() for _ in model.subgraphs[0].outputs]
    notes.subgraphMetadata = [graph]
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(_packed(notes, b"M001"), np.uint8)
    entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [*(model.metadata or []), entry]
    return _packed(model, b"TFL3")


def _packed(table: schema.ModelT | metadata.ModelMetadataT, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(0)
    builder.Finish(table.Pack(builder), identifier)
    return bytes(builder.Output())


def task_file(detector: Path, landmarks: Path) -> bytes:
    """Bundle two models as the `.task` that PoseLandmarker reads."""
    bundle = io.BytesIO()
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr("pose_detector.tflite", _with_metadata(detector, *DETECTOR_LEVELS))
        archive.writestr("pose_landmarks_detector.tflite", _with_metadata(landmarks, *LANDMARK_LEVELS))
    return bundle.getvalue()


class PoseLandmarker:
    """Reads a pose from a crop that follows the subject, so that it sees nobody else."""

    def __init__(self, detector: Path, landmarks: Path) -> None:
        options = vision.PoseLandmarkerOptions(
            BaseOptions(model_asset_buffer=task_file(detector, landmarks)),
            running_mode=vision.RunningMode.VIDEO,
        )
        self._task, self._clock = vision.PoseLandmarker.create_from_options(options), 0

    def look(self, image: Array, scale: float, region: Region, mirrored: bool = False) -> Sighting:
        """Read the pose in a region. It keeps state between pictures, so it is never mirrored."""
        upright = replace(region, lean=0.0)
        pixels = mp.Image(mp.ImageFormat.SRGB, crop(image, scale, upright, CROP_PX))
        for _ in range(2):  # after the crop jumps, the first call may find nothing
            self._clock += STEP_MS
            found = self._task.detect_for_video(pixels, self._clock)
            if found.pose_landmarks:
                break
        else:
            nothing = np.zeros((LANDMARKS, 3))
            return Sighting(nothing[:, :2], nothing[:, 0], nothing, 0.0, region)
        marks = np.array([(mark.x, mark.y, mark.visibility) for mark in found.pose_landmarks[0]])
        world = np.array([(mark.x, mark.y, mark.z) for mark in found.pose_world_landmarks[0]])
        points = upright.centre + (marks[:, :2] - 0.5) * upright.side
        hips = middle(points, "hip")
        wanted_side = SIDE_IN_REACHES * float(norm(points - hips).max())
        following = Region(hips, region.side + RESIZING * (wanted_side - region.side))
        return Sighting(points, marks[:, 2], world, 1.0, following)

    def close(self) -> None:
        self._task.close()
