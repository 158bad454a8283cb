// The server's time. The device's own clock is never read: it may be wrong, or be set mid-match.

let offsetMs = 0;

/** The message that was quickest on its way gives the best estimate, which is never ahead. */
export function hearServerTime(serverTimeMs: bigint, afresh: boolean): void {
  const heard = Number(serverTimeMs) - performance.now();
  offsetMs = afresh ? heard : Math.max(offsetMs, heard);
}

export const serverNow = () => performance.now() + offsetMs;
