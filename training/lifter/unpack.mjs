// Decode VALID's compressed avatars, and thin their meshes for the renderer.
// usage: npm install, in this folder; then node unpack.mjs GLB_FOLDER OUT_FOLDER
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { NodeIO } from "@gltf-transform/core";
import { ALL_EXTENSIONS } from "@gltf-transform/extensions";
import { dequantize, simplify } from "@gltf-transform/functions";
import { MeshoptDecoder, MeshoptSimplifier } from "meshoptimizer";

// A body is about 200 px tall in BlazePose's crop, so this much of a mesh is enough.
const KEPT_SHARE = 0.3;
const MOST_ERROR = 0.002; // as a share of the mesh's size
const UNSEEN = /Teeth|gland/;

function dropWhatIsNotDrawn(root) {
  for (const extension of root.listExtensionsUsed()) {
    if (extension.extensionName.includes("meshopt")) extension.dispose();
  }
  for (const node of root.listNodes()) {
    if (UNSEEN.test(node.getName())) node.getMesh()?.dispose();
  }
  const parts = root.listMeshes().flatMap((mesh) => mesh.listPrimitives());
  for (const expression of parts.flatMap((part) => part.listTargets())) expression.dispose();
  for (const accessor of root.listAccessors()) {
    const unused = accessor.listParents().length === 1; // only the root holds it
    if (unused) accessor.dispose();
  }
}

const [from, to] = process.argv.slice(2);
if (!to) {
  console.error("usage: node unpack.mjs GLB_FOLDER OUT_FOLDER");
  process.exit(2);
}
await MeshoptDecoder.ready;
const io = new NodeIO()
  .registerExtensions(ALL_EXTENSIONS)
  .registerDependencies({ "meshopt.decoder": MeshoptDecoder });
mkdirSync(to, { recursive: true });
for (const name of readdirSync(from).filter((name) => name.endsWith(".glb"))) {
  const avatar = await io.read(join(from, name));
  dropWhatIsNotDrawn(avatar.getRoot());
  await avatar.transform(
    dequantize(),
    simplify({ simplifier: MeshoptSimplifier, ratio: KEPT_SHARE, error: MOST_ERROR }),
  );
  await io.write(join(to, name), avatar);
}
