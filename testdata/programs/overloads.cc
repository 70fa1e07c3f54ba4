namespace n {

struct W {
  int f(int value);
  int f(double value);
  int operator+(int value) const;
  int total = 0;
};

int W::f(int value) {
  total += value;  // @f_int_body
  return total;
}

int W::f(double value) {
  total -= static_cast<int>(value);
  return total;
}

int W::operator+(int value) const { return total + value; }

template <class T>
T twice(T value) {
  return value + value;
}

}  // namespace n

int main(int argc, char** /*argv*/) {
  n::W w;
  return w.f(argc) + w.f(1.5) + (w + 1) + n::twice(argc) + static_cast<int>(n::twice(2L));
}
