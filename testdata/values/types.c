// How a value is reached through its type: members, bitfields, arrays and strings.
#include "values.h"

enum colour { kRed = -1, kGreen = 7 };
typedef const volatile unsigned short qualified;

struct node {
  char tag;
  struct node* next;
  struct {
    int depth;
    union {
      unsigned word;
      unsigned char bytes[4];
    };
  };
  struct {
    long x, y;
  } corners[2];
  enum colour colour;
  _Bool flag;
  qualified count;
};

struct bits {
  unsigned low : 3, middle : 7, high : 22;
  unsigned char in_byte : 2, next_in_byte : 5;
  int negative : 5, positive : 5;
  unsigned long wide : 40;
};

// `straddling` crosses the boundary of its own type.
struct __attribute__((packed)) packed_bits {
  unsigned lead : 29, straddling : 9;
  long unaligned;
};

struct small_bits {
  unsigned low : 4, high : 12;
};

struct texts {
  long before;
  char in_place[8];
  const char* pointed;
  char rows[2][4];
  const char* list[2];
};

NOINLINE void members(struct node* node) {
  HERE();  // at line: node->tag == 65; node->next->tag == 66; node->next->depth == -2; node.depth == 1
  HERE();  // at line: node->word == 0x11223344; node->bytes[1] == 0x33; node->corners[1].y == 24; node[0].depth == 1
  HERE();  // at line: node->colour == -1; node->flag == 1; node->count == 65000; node->next->next == 0
  HERE();  // at line: node->word:u8 == 0x44; node->depth:x == 1; node->next->depth:u == 0xfffffffe
  escape(node);
}

// The pointer is never followed, so any number serves as a known address.
NOINLINE void addresses(struct node* node) {
  HERE();  // at line: node == 0x1000; &node->tag == 0x1000; &node->next == 0x1008
  escape(node);
}

NOINLINE void bitfields(struct bits* bits, struct packed_bits* packed, struct small_bits in_register) {
  HERE();  // at line: bits->low == 5; bits->middle == 100; bits->high == 3000000; bits->wide == 0xfedcba9876
  HERE();  // at line: bits->in_byte == 2; bits->next_in_byte == 19; bits->negative == -3; bits->positive == 11
  HERE();  // at line: packed->lead == 12345; packed->straddling == 341; packed->unaligned == -77
  HERE();  // at line: in_register.low == 9; in_register.high == 2748; bits->middle:u == 100; bits->middle:x == 100
  opaque((long)bits + (long)packed + in_register.low * in_register.high);
}

short cube[2][3][4] = {[0][1][2] = 12, [1][0][3] = 103, [1][2][1] = 121};

NOINLINE void arrays(int (*rows)[3], int* middle, int** pointers) {
  int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  escape(grid);
  HERE();  // at line: grid[0][2] == 3; grid[1][0] == 4; grid[1][2] == 6; cube[1][2][1] == 121; cube[1][0][3] == 103
  HERE();  // at line: rows[1][1] == 50; middle[1] == 60; middle[-1] == 40; pointers[1][2] == 60; **pointers == 10
  opaque((long)rows + (long)middle + (long)pointers);
}

char global_text[] = "global";

// at entry: plain:string == "plain"; texts->in_place:string == "inside"
NOINLINE void strings(const char* plain, struct texts* texts) {
  char local[] = "local";
  const char* literal = "literal";
  const char* tail = plain + 2;
  escape(local);
  HERE();  // at line: plain:string == "plain"; plain[1] == 108; local:string == "local"; global_text:string == "global"
  HERE();  // at line: texts->in_place:string == "inside"; texts->pointed:string == "pointed"; tail:string == "ain"
  HERE();  // at line: texts->rows[1]:string == "two"; texts->list[1]:string == "second"; literal:string == "literal"
  escape(plain);
  escape(texts);
}

NOINLINE void user_memory(const char* user_text) {
  HERE();  // at line: user_text:ustring == "from user"; user_text:string@user == "from user"; user_text[1]@user == 114
  escape(user_text);
}

// `holder` is in the kernel and only its text is in user memory.
NOINLINE void user_memory_behind_a_member(struct texts* holder) {
  HERE();  // at line: holder->pointed:ustring == "from user"
  escape(holder);
}

void run_types(const char* user_text) {
  static struct node last = {.tag = 'B', .depth = -2};
  static struct node first = {'A', &last, {1, {0x11223344}}, {{21, 22}, {23, 24}}, kRed, 1, 65000};
  members(&first);
  addresses((struct node*)opaque(0x1000));

  static struct bits bits = {5, 100, 3000000, 2, 19, -3, 11, 0xfedcba9876};
  static struct packed_bits packed = {12345, 341, -77};
  bitfields(&bits, &packed, (struct small_bits){opaque(9), opaque(2748)});

  static int rows[2][3] = {{10, 20, 30}, {40, 50, 60}};
  static int* pointers[2] = {rows[0], rows[1]};
  arrays(rows, &rows[1][1], pointers);

  static struct texts texts = {0, "inside", "pointed", {"one", "two"}, {"first", "second"}};
  strings((const char*)opaque((long)"plain"), &texts);

  static struct texts holder;
  holder.pointed = user_text;
  user_memory(user_text);
  user_memory_behind_a_member(&holder);
}
