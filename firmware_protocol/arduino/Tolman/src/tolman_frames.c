#include "tolman_frames.h"

#include <string.h>

enum {
  PAYLOAD_START = 2, /* After a frame's opening zero and its first COBS byte. */
  LONGEST_TEXT = 32
};

static uint32_t crc32(const uint8_t *bytes, uint8_t count) {
  uint32_t crc = 0xFFFFFFFF;
  while (count--) {
    crc ^= *bytes++;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >> 1) ^ 0xEDB88320 : crc >> 1;
  }
  return ~crc;
}

static uint32_t u32_at(const uint8_t *bytes) {
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* In COBS, the first byte and each former zero hold the distance to the next zero. */
static bool restore_zeros(uint8_t *bytes, uint8_t count) {
  uint16_t at = 0;
  while (at < count) {
    uint8_t distance = bytes[at];
    bytes[at] = 0;
    at += distance;
  }
  return at == count;
}

bool tolman_read(TolmanReader *reader, uint8_t byte, TolmanRequest *request) {
  const uint8_t full = sizeof reader->bytes;
  if (byte != 0) {
    if (reader->length < full) reader->bytes[reader->length] = byte;
    if (reader->length <= full) reader->length++; /* One past full stands for "too long". */
    return false;
  }
  bool right_length = reader->length == full;
  reader->length = 0;
  if (!right_length || !restore_zeros(reader->bytes, full)) return false;

  const uint8_t *payload = reader->bytes + 1;
  if (crc32(payload, TOLMAN_REQUEST_BYTES) != u32_at(payload + TOLMAN_REQUEST_BYTES)) return false;
  request->kind = payload[0];
  request->token = u32_at(payload + 1);
  request->number = u32_at(payload + 5);
  request->argument = u32_at(payload + 9);
  return true;
}

void tolman_open_frame(TolmanFrame *frame, uint8_t kind, uint32_t token, uint32_t number) {
  memset(frame->bytes, 0, PAYLOAD_START);
  frame->length = PAYLOAD_START;
  tolman_put_u8(frame, kind);
  tolman_put_u32(frame, token);
  tolman_put_u32(frame, number);
}

void tolman_put_u8(TolmanFrame *frame, uint8_t value) { frame->bytes[frame->length++] = value; }

void tolman_put_u32(TolmanFrame *frame, uint32_t value) {
  for (uint8_t i = 0; i < 4; i++, value >>= 8) tolman_put_u8(frame, (uint8_t)value);
}

void tolman_put_f32(TolmanFrame *frame, float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  tolman_put_u32(frame, bits);
}

/* A text that is too long is cut one byte past the limit, so that the host says what is wrong. */
void tolman_put_text(TolmanFrame *frame, const char *text) {
  for (uint8_t i = 0; text && text[i] && i <= LONGEST_TEXT; i++)
    tolman_put_u8(frame, (uint8_t)text[i]);
  tolman_put_u8(frame, 0);
}

void tolman_close_frame(TolmanFrame *frame) {
  uint8_t payload_bytes = (uint8_t)(frame->length - PAYLOAD_START);
  tolman_put_u32(frame, crc32(frame->bytes + PAYLOAD_START, payload_bytes));
  uint8_t next_zero = frame->length;
  for (uint8_t at = (uint8_t)(next_zero - 1); at > 0; at--) {
    if (frame->bytes[at] == 0) {
      frame->bytes[at] = (uint8_t)(next_zero - at);
      next_zero = at;
    }
  }
  tolman_put_u8(frame, 0);
}
