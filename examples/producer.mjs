// Feed a model from Node, with XADD alone and no package to install.
//
// THETASTREAM_REDIS_URL=$(thetastream url) node examples/producer.mjs
// thetastream show rides

import { connect } from "node:net";
import { createInterface } from "node:readline";

const RIDES = 1000;

function fail(reason) {
  console.error(reason);
  process.exit(1);
}

// Redis reads a command as an array of strings, each after its length in bytes.
function encode(words) {
  const parts = words.map(String).map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`);
  return `*${parts.length}\r\n${parts.join("")}`;
}

// A made-up ride: its fare is 3, with 1.5 for each km and 0.25 for each minute, and some noise.
function ride() {
  const [km, minutes] = [20 * Math.random(), 40 * Math.random()];
  return { km, minutes, y: 3 + 1.5 * km + 0.25 * minutes + Math.random() - 0.5 };
}

const address = process.env.THETASTREAM_REDIS_URL ?? "";
if (!address.startsWith("redis://")) fail("set THETASTREAM_REDIS_URL to a redis:// URL");
const { hostname, port, username, password } = new URL(address);

const redis = connect(port || 6379, hostname).on("error", (error) => fail(error.message));
if (password) {
  redis.write(encode(["AUTH", username || "default", password].map(decodeURIComponent)));
}
for (let sent = 0; sent < RIDES; sent++) {
  redis.write(encode(["XADD", "theta:{rides}:input", "*", ...Object.entries(ride()).flat()]));
}

// Each XADD is answered with its entry's id, or with an error, which starts with "-".
let stored = 0;
for await (const line of createInterface({ input: redis })) {
  if (line.startsWith("-")) fail(line.slice(1));
  if (/^\d+-\d+$/.test(line) && ++stored === RIDES) redis.end();
}
if (stored < RIDES) fail(`Redis hung up after ${stored} rides`);
console.log(`${stored} rides are stored`);
