// Little source for much DWARF: templates inlined many levels deep, a lambda, and a cold path.
#include <algorithm>
#include <vector>

int main(int count, char** words) {
  std::vector<char*> sorted(words, words + count);
  std::sort(sorted.begin(), sorted.end(), [](const char* a, const char* b) { return *a < *b; });
  return *sorted.at(1);
}
