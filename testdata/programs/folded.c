// `ld.gold --icf=all` makes these two one.
__attribute__((noinline)) int area(int width, int height) { return width * height + 3; }
__attribute__((noinline)) int price(int count, int each) { return count * each + 3; }

int main(int count, char** words) { return area(count, 2) + price(count, words[0][0]); }
