// The game's few sounds, synthesised so that there is nothing to download.

import { storedSignal } from "../api/storage";

const NOTE_S = 0.09;
const TUNES_HZ = {
  start: [392, 523],
  lock: [330],
  won: [523, 784],
  lost: [233, 175],
  tied: [349, 349],
  victory: [523, 659, 784, 1047],
};

export const soundOn = storedSignal("sound", true);

let audio: AudioContext | undefined;

export function sound(tune: keyof typeof TUNES_HZ, afterS = 0): void {
  if (!soundOn.peek() || !navigator.userActivation?.hasBeenActive) return;
  audio ??= new AudioContext();
  for (const [i, frequency] of TUNES_HZ[tune].entries()) {
    const at = audio.currentTime + afterS + i * NOTE_S;
    const note = new OscillatorNode(audio, { type: "triangle", frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.12, at).exponentialRampToValueAtTime(0.001, at + 3 * NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(at);
    note.stop(at + 3 * NOTE_S);
  }
}
