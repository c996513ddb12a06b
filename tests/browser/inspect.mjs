// usage: node inspect.mjs validate FILE.glb | play FILE.glb CHROMIUM | report FILE.html CHROMIUM
// Prints one JSON document.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import validator from "gltf-validator";
import { chromium } from "playwright-core";

const [job, file, executablePath] = process.argv.slice(2);
const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const PAGE = '<script type="importmap">{"imports": {"three": "/three/build/three.module.js"}}</script>';

// Runs in the page: play two cycles, and give every bone's place from the root at each frame.
async function twoCycles() {
  const THREE = await import("three");
  const { GLTFLoader } = await import("/three/examples/jsm/loaders/GLTFLoader.js");
  const gltf = await new GLTFLoader().loadAsync("/model.glb");
  const [clip] = gltf.animations;
  const mixer = new THREE.AnimationMixer(gltf.scene);
  mixer.clipAction(clip).play();
  const bones = [];
  gltf.scene.traverse((node) => node.isBone && bones.push(node));
  const frames = [];
  for (let frame = 0; frame <= 2 * clip.duration * 24; frame++) {
    mixer.setTime(frame / 24);
    const root = bones[0].getWorldPosition(new THREE.Vector3());
    frames.push(bones.map((bone) => bone.getWorldPosition(new THREE.Vector3()).sub(root).toArray()));
  }
  return { name: clip.name, seconds: clip.duration, roots: bones.filter((b) => !b.parent.isBone).length, frames };
}

async function inBrowser() {
  const browser = await chromium.launch({ executablePath, args: QUIET });
  const page = await browser.newPage();
  const found = { errors: [], requests: [] };
  page.on("pageerror", (error) => found.errors.push(String(error)));
  page.on("request", (request) => found.requests.push(request.url()));
  if (job === "play") {
    await page.route("**/*", (route) => {
      const path = new URL(route.request().url()).pathname;
      if (path === "/") return route.fulfill({ contentType: "text/html", body: PAGE });
      return route.fulfill({ path: path === "/model.glb" ? file : `node_modules${path}` });
    });
    await page.goto("http://localhost/");
    Object.assign(found, await page.evaluate(twoCycles));
  } else {
    await page.goto(pathToFileURL(file).href);
    found.charts = await page.$$eval("svg", (all) => all.map((svg) => [svg.ariaLabel, svg.getBBox().width]));
    found.pictures = await page.$$eval("img", (all) => all.map((image) => image.naturalWidth));
  }
  await browser.close();
  return found;
}

const answer = job === "validate" ? (await validator.validateBytes(readFileSync(file))).issues : await inBrowser();
console.log(JSON.stringify(answer));
