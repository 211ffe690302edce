/* Frames on a byte stream: a zero, the COBS form of a payload and its CRC-32, and a zero. */

#ifndef TOLMAN_FRAMES_H
#define TOLMAN_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

enum {
  TOLMAN_MAX_SENSORS = 32,
  TOLMAN_REQUEST_BYTES = 13,
  TOLMAN_CRC_BYTES = 4,
  /* A result: kind, token, number, verdict, latch, reward and readings. */
  TOLMAN_LONGEST_REPLY = 15 + 4 * TOLMAN_MAX_SENSORS
};

typedef struct {
  uint8_t kind;
  uint32_t token, number, argument;
} TolmanRequest;

/* Collects one request. It starts out as all zeros. */
typedef struct {
  uint8_t length;
  uint8_t bytes[1 + TOLMAN_REQUEST_BYTES + TOLMAN_CRC_BYTES];
} TolmanReader;

/* A reply being written, with room for the zeros, the COBS byte and the CRC. */
typedef struct {
  uint8_t length;
  uint8_t bytes[3 + TOLMAN_LONGEST_REPLY + TOLMAN_CRC_BYTES];
} TolmanFrame;

/* Take one byte. True if it completed a sound request, which is then filled in. */
bool tolman_read(TolmanReader *reader, uint8_t byte, TolmanRequest *request);

void tolman_open_frame(TolmanFrame *frame, uint8_t kind, uint32_t token, uint32_t number);
void tolman_put_u8(TolmanFrame *frame, uint8_t value);
void tolman_put_u32(TolmanFrame *frame, uint32_t value);
void tolman_put_f32(TolmanFrame *frame, float value);
void tolman_put_text(TolmanFrame *frame, const char *text);

/* After this, the frame's bytes are ready for the wire. */
void tolman_close_frame(TolmanFrame *frame);

#endif
