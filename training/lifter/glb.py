"""Read the skinned meshes of an avatar that `unpack.mjs` wrote. Metres, Z up."""

import json
import struct
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import apply

Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
COMPONENTS = {5121: "u1", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


@dataclass(frozen=True)
class Mesh:
    points: Array
    normals: Array
    uv: Array
    nodes: Array  # (points, 4) those that move each point
    weights: Array  # (points, 4)
    wig: Array  # (points,) whether each belongs to one
    faces: Array


class Glb:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)  # of the first chunk; each has a header of 8 bytes
        self._tables, self._binary = json.loads(data[20 : 20 + length]), data[28 + length :]
        if any("compression" in name for name in self._tables.get("extensionsRequired", [])):
            raise SystemExit(f"{path} is compressed. Decode it with training/lifter/unpack.mjs first.")
        nodes = self._nodes = self._tables["nodes"]
        self.names = [node.get("name", "") for node in nodes]
        self.parents = {child: i for i, node in enumerate(nodes) for child in node.get("children", [])}
        self.places = np.array([self._place(number) for number in range(len(nodes))])

    def _place(self, number: int) -> Array:
        node, matrix = self._nodes[number], np.eye(4)
        rotation = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix()
        matrix[:3, :3], matrix[:3, 3] = rotation * node.get("scale", 1), node.get("translation", 0)
        return (self._place(self.parents[number]) if number in self.parents else Z_UP) @ matrix

    def _array(self, number: int) -> Array:
        accessor = self._tables["accessors"][number]
        view = self._tables["bufferViews"][accessor["bufferView"]]
        kind, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * kind.itemsize), kind.itemsize
        return np.ndarray((accessor["count"], width), kind, self._binary, offset, strides)

    def _skinned(self, node: dict[str, Any], first_point: int) -> Mesh:
        part, skin = (
            self._tables["meshes"][node["mesh"]]["primitives"][0],
            self._tables["skins"][node["skin"]],
        )
        points, normals, uv, joints, weights = (
            self._array(part["attributes"][name])
            for name in ("POSITION", "NORMAL", "TEXCOORD_0", "JOINTS_0", "WEIGHTS_0")
        )
        binds = self._array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
        matrices = np.einsum("vk,vkij->vij", weights, (self.places[skin["joints"]] @ binds)[joints])
        return Mesh(
            points=apply(matrices[:, :3, :3], points) + matrices[:, :3, 3],
            normals=unit(apply(matrices[:, :3, :3], normals)),
            uv=uv,
            nodes=np.array(skin["joints"])[joints],
            weights=weights,
            wig=np.full(len(points), "wig" in node["name"]),
            faces=self._array(part["indices"]).reshape(-1, 3).astype(int) + first_point,
        )

    def mesh(self) -> Mesh:
        """Return all the meshes as one, at rest."""
        parts: list[Mesh] = []
        for node in self._nodes:
            if "mesh" in node:
                parts.append(self._skinned(node, sum(len(part.points) for part in parts)))
        return Mesh(
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Mesh))
        )

    def colour_image(self) -> bytes:
        image = next(image for image in self._tables["images"] if "color" in image["name"].lower())
        view = self._tables["bufferViews"][image["bufferView"]]
        return self._binary[view.get("byteOffset", 0) :][: view["byteLength"]]
