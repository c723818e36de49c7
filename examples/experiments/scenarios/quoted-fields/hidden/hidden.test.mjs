import assert from "node:assert/strict";
import { row } from "./csv.mjs";

assert.equal(row(["a b", 0, null, undefined, false]), "a b,0,,,false\r\n");
assert.equal(row(["a,b", 'say "hi" twice', "x\ny", "x\ry"]), '"a,b","say ""hi"" twice","x\ny","x\ry"\r\n');
