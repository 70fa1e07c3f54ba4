// A C library whose function ends in a tail call of its caller's callback.
int relay(int (*callback)(int), int number) { return number == 7 ? -2 : callback(number + 1); }
