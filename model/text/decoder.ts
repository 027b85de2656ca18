/** Windows PowerShell's `>` writes UTF-16, which kubectl and Helm know by its byte-order mark. */
const ENCODINGS: Partial<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** For a file that begins with these bytes. */
export const decoderFor = (start: Buffer) => new TextDecoder(ENCODINGS[start.toString('hex', 0, 2)]);
