// The download: a ZIP file of the untouched photos and a Hugging Face metadata.jsonl.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

// Each of `entries` has a `file`, and the other fields of its row.
export function datasetZip(entries) {
  const taken = new Set(["metadata.jsonl"]);
  const files = new Map();
  const rows = entries.map(({ file, ...fields }) => {
    const name = freeName(file.name, taken);
    files.set(name, file);
    return `${JSON.stringify({ file_name: name, ...fields })}\n`;
  });
  return zip(files.set("metadata.jsonl", new Blob(rows)));
}

// A name that every system can unpack, not hidden, and distinct even where case is ignored.
function freeName(wanted, taken) {
  const safe = wanted.normalize("NFC").replace(/[\p{Cc}\p{Cs}<>:"/\\|?*]|^[. ]|[. ]$/gu, "_") || "photo";
  let name = safe;
  for (let number = 2; taken.has(name.toLowerCase()); number++) {
    name = safe.replace(/(\.[^.]*)?$/, `-${number}$1`);
  }
  taken.add(name.toLowerCase());
  return name;
}

async function crc32(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let crc = ~0;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

const u16 = (...numbers) => numbers.flatMap((number) => [number & 255, (number >>> 8) & 255]);
const u32 = (...numbers) => numbers.flatMap((number) => u16(number, number >>> 16));

// Photos are compressed already, so they are stored as they are.
async function zip(files) {
  const size = [...files.values()].reduce((sum, file) => sum + file.size + 2048, 0);
  if (size > 4e9 || files.size > 65000) {
    throw new Error("one download holds 4 GB or 65,000 photos. Take only the corrected ones, or remove some.");
  }
  const now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const [text, file] of files) {
    const name = new TextEncoder().encode(text);
    const crc = await crc32(file).catch(() => {
      throw new Error(`${text} has moved or changed since it was added.`);
    });
    // Version 2.0, names in UTF-8, no compression.
    const facts = [...u16(20, 0x800, 0, time, date), ...u32(crc, file.size, file.size), ...u16(name.length, 0)];
    const header = Uint8Array.from([...u32(0x04034b50), ...facts, ...name]);
    parts.push(header, file);
    // Marked as made on Unix, mode 644: unzip would read the names of a DOS archive as CP437.
    const place = [...u16(0, 0, 0), ...u32(0o100644 << 16, offset)];
    directory.push(Uint8Array.from([...u32(0x02014b50), ...u16(0x314), ...facts, ...place, ...name]));
    offset += header.length + file.size;
  }
  const listing = new Blob(directory);
  const end = [...u32(0x06054b50), ...u16(0, 0, files.size, files.size), ...u32(listing.size, offset), ...u16(0)];
  return new Blob([...parts, listing, Uint8Array.from(end)], { type: "application/zip" });
}
