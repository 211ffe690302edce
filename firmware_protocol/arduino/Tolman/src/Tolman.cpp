#include "Tolman.h"

#include <avr/eeprom.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "TolmanId.h"

TolmanLink Tolman;

// The last four bytes of the EEPROM. Each latch has a byte of its own, so that a power cut while
// one is being written cannot lose the other.
static uint16_t *const BOOT_COUNTER = reinterpret_cast<uint16_t *>(E2END - 3);
static uint8_t *const OVERRUN_MARK = reinterpret_cast<uint8_t *>(E2END - 1);
static uint8_t *const EMERGENCY_MARK = reinterpret_cast<uint8_t *>(E2END);

static const uint8_t ERASED = 0xFF;
static const uint8_t MARKED = 0x81;

// The bootloader wipes the cause of a reset, so boots are told apart by counting them.
static uint16_t countBoot() {
  const uint16_t boot = eeprom_read_word(BOOT_COUNTER) + 1;
  eeprom_update_word(BOOT_COUNTER, boot);
  return boot;
}

// Library 0.1 counted boots in all four bytes, and left zeros here. Any other value is a mark, so
// one that a power cut left half written still holds the robot.
static bool isMarked(const uint8_t *mark) {
  const uint8_t value = eeprom_read_byte(mark);
  return value != ERASED && value != 0;
}

static uint8_t storedLatch() {
  if (isMarked(EMERGENCY_MARK)) return TOLMAN_EMERGENCY;
  return isMarked(OVERRUN_MARK) ? TOLMAN_OVERRUN : TOLMAN_NO_LATCH;
}

static void storeLatch(uint8_t latch) {
  if (latch == TOLMAN_NO_LATCH) {
    eeprom_update_byte(OVERRUN_MARK, ERASED);
    eeprom_update_byte(EMERGENCY_MARK, ERASED);
  } else {
    eeprom_update_byte(latch == TOLMAN_EMERGENCY ? EMERGENCY_MARK : OVERRUN_MARK, MARKED);
  }
}

static void sendToHost(const uint8_t *bytes, uint8_t count) { Serial.write(bytes, count); }

void TolmanLink::begin(uint8_t stopPin, uint32_t longestActionMs, uint32_t longestResetMs,
                       uint32_t baud) {
  wdt_enable(WDTO_250MS);
  halt();
  this->stopPin = stopPin;
  pinMode(stopPin, INPUT_PULLUP);
  robot.id = TOLMAN_ID;
  robot.longest_action_ms = longestActionMs;
  robot.longest_reset_ms = longestResetMs;
  robot.start_action = startAction;
  robot.start_reset = startReset;
  robot.halt = halt;
  robot.read_sensor = readSensor;
  robot.send = sendToHost;
  tolman_begin(&device, &robot, countBoot());
  tolman_restore_latch(&device, storedLatch(), storeLatch);
  Serial.begin(baud);
}

void TolmanLink::run() {
  wdt_reset();
  const uint32_t now = millis();
  tolman_tick(&device, now, digitalRead(stopPin) == HIGH);
  if (tolman_is_moving(&device) && now != lastMovedMs) {
    lastMovedMs = now;
    keepMoving();
  }
  // One byte a pass, so that no flood of requests can keep the stop pin waiting.
  if (Serial.available()) tolman_receive(&device, Serial.read(), now);
}

void TolmanLink::sleep() {
  if (Serial.available()) return;
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_mode();
}

uint32_t TolmanLink::elapsed() const { return millis() - device.started_ms; }
