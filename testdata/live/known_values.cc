// Values of a program that take more than a register or a member to read.
#include <sys/sdt.h>

struct Link {
  Link* next;
};
struct Order {
  long id;
  Link link;
  short prices[4];
};
struct Root {
  long shared = 41;
};
struct Left : virtual Root {
  long own = 1;
};
struct Leaf : Left {
  long more = 2;
};
enum Rights { reads = 1, writes = 2, runs = 4, owns = 8 };

__thread long visits = 5;
long tickets = 77;

#define APART extern "C" __attribute__((noipa))

APART long twice(long number) { return 2 * number; }
APART void clobber(long, long, long, long) {}

APART long inspect(Link* link, int place, int debt, Rights rights, Left* left, long (*step)(long)) {
  ++visits;
  STAP_PROBE1(shop, tickets, tickets);
  return link->next == nullptr ? step(place + debt + rights + left->own) : 0;
}

// Nothing keeps `seed` behind the first call.
APART long forget(long seed, int depth) {
  const long inner = depth == 0 ? twice(seed) : forget(seed + 100, depth - 1);
  clobber(1, 2, 3, 4);
  return twice(inner) + 1;
}

int main() {
  Order order{12, {}, {10, 20, 30, 40}};
  Leaf leaf;
  inspect(&order.link, 2, -7, static_cast<Rights>(reads | runs), &leaf, twice);
  return forget(3, 1) + order.prices[0] == 0;
}
