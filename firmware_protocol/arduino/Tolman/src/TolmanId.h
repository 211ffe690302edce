// This board's id, which tells two robots of one kind apart. `tolman flash` fills it in.
// In the Arduino IDE, change it before you upload to a second board.
const char TOLMAN_ID[] = "";
