// An amount of coins, as a player types it.

const WHOLE = /^(\d+|[1-9]\d{0,2}([, '’]\d{3})+)$/;
const MOST = 1_000_000_000_000n;

/** The amount, or a sentence that says why it cannot be read. */
export function readCoins(typed: string): bigint | string {
  const text = typed
    .normalize("NFKC")
    .trim()
    .replace(/\s*coins?$/i, "");
  if (WHOLE.test(text)) {
    const coins = BigInt(text.replace(/\D/g, ""));
    return coins > MOST ? "That is too many coins. The most is a trillion." : coins;
  }
  if (/^\d{1,3}\.\d{3}$/.test(text)) {
    return `“${text}” could be ${Number(text)} or ${text.replace(".", ",")}. Type it without the point.`;
  }
  return "Type a whole number of coins in figures, such as 5000 or 5,000.";
}
