/** Decoders forgive stray characters and spare bits, which would give one token many spellings. */
export function isCanonicalBase64url(text: string): boolean {
  return Buffer.from(text, "base64url").toString("base64url") === text;
}
