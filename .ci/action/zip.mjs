import { crc32, deflateRawSync } from "node:zlib";

const formatVersion = 20;
const deflated = 8;
const firstOfJanuary1980 = 0x21;

// pack joins little-endian numbers, each given with its size in bytes. It throws if one does not fit.
function pack(...fields) {
  return Buffer.concat(fields.map(([size, value]) => {
    const bytes = Buffer.alloc(size);
    bytes.writeUIntLE(value, 0, size);
    return bytes;
  }));
}

// zip makes a ZIP archive from a map of ASCII names to contents.
export function zip(files) {
  const entries = [];
  const directory = [];
  let offset = 0;
  for (const [name, content] of files) {
    const data = deflateRawSync(content);
    const description = pack([2, formatVersion], [2, 0], [2, deflated], [2, 0], [2, firstOfJanuary1980],
      [4, crc32(content)], [4, data.length], [4, content.length], [2, name.length], [2, 0]);
    const entry = Buffer.concat([pack([4, 0x04034b50]), description, Buffer.from(name), data]);
    const noCommentOrAttributes = Buffer.alloc(10);
    directory.push(pack([4, 0x02014b50], [2, formatVersion]), description, noCommentOrAttributes, pack([4, offset]), Buffer.from(name));
    entries.push(entry);
    offset += entry.length;
  }
  const listing = Buffer.concat(directory);
  const end = pack([4, 0x06054b50], [4, 0], [2, files.size], [2, files.size], [4, listing.length], [4, offset], [2, 0]);
  return Buffer.concat([...entries, listing, end]);
}
