// Pulses for one hobby servo, from Timer 1. Debian's Arduino packages have no Servo library.

#ifndef PULSES_H
#define PULSES_H

#include <Arduino.h>
#include <util/atomic.h>

const uint16_t TIMER_TICKS_PER_US = F_CPU / 8 / 1000000;
const uint16_t SERVO_PERIOD_US = 20000;

static uint8_t servoPin;
static volatile uint16_t servoTicks;

// The width changes only between pulses, so none is ever cut short or drawn out.
ISR(TIMER1_COMPA_vect) {
  if (servoTicks == 0) return;
  OCR1B = servoTicks;
  digitalWrite(servoPin, HIGH);
}

ISR(TIMER1_COMPB_vect) { digitalWrite(servoPin, LOW); }

inline void beginServoPulses(uint8_t pin) {
  servoPin = pin;
  pinMode(pin, OUTPUT);
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS11);  // Count up to OCR1A, at an eighth of the clock.
  OCR1A = SERVO_PERIOD_US * TIMER_TICKS_PER_US - 1;
  TIMSK1 = _BV(OCIE1A) | _BV(OCIE1B);
}

// A width of 0 sends no pulses, and an analogue servo then stops driving.
inline void setServoPulse(uint16_t widthUs) {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { servoTicks = widthUs * TIMER_TICKS_PER_US; }
}

#endif
