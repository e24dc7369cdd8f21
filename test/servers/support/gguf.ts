// Writes version 3 of the GGUF file format, as far as a model of 32-bit floats needs it.
const ALIGNMENT = 32;
const TYPE_IDS = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };

const ENCODERS = {
  uint32: (value) => Buffer.from(Uint32Array.of(value).buffer),
  int32: (value) => Buffer.from(Int32Array.of(value).buffer),
  uint64: (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer),
  float32: (value) => Buffer.from(Float32Array.of(value).buffer),
  bool: (value) => Buffer.of(Number(value)),
  string: (value) => Buffer.concat([ENCODERS.uint64(Buffer.byteLength(value)), Buffer.from(value)]),
};
const { uint32, uint64, string } = ENCODERS;

function typed([type, value]) {
  if (!Array.isArray(value)) return [uint32(TYPE_IDS[type]), ENCODERS[type](value)];
  return [uint32(TYPE_IDS.array), uint32(TYPE_IDS[type]), uint64(value.length), ...value.map(ENCODERS[type])];
}

const aligned = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/** `metadata` maps each key to `[type, value or values]`, and `tensors` each name to its rows, or to one row. */
export function toGguf(metadata, tensors) {
  const header = [
    Buffer.from('GGUF'),
    uint32(3),
    uint64(Object.keys(tensors).length),
    uint64(Object.keys(metadata).length),
  ];
  for (const [key, value] of Object.entries(metadata)) header.push(string(key), ...typed(value));

  let data = Buffer.alloc(0);
  for (const [name, rows] of Object.entries(tensors)) {
    const shape = Array.isArray(rows[0]) ? [rows[0].length, rows.length] : [rows.length];
    header.push(string(name), uint32(shape.length), ...shape.map(uint64), uint32(0), uint64(data.length));
    data = aligned(Buffer.concat([data, Buffer.from(Float32Array.from(rows.flat()).buffer)]));
  }
  return Buffer.concat([aligned(Buffer.concat(header)), data]);
}
