#include "Tolman.h"

#include <avr/eeprom.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "TolmanId.h"

TolmanLink Tolman;

// The bootloader wipes the cause of a reset, so boots are told apart by counting them.
static uint32_t countBoot() {
  uint32_t *const counter = reinterpret_cast<uint32_t *>(E2END + 1 - sizeof(uint32_t));
  const uint32_t boot = eeprom_read_dword(counter) + 1;
  eeprom_update_dword(counter, boot);
  return boot;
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
