// One unit of the benchmark's library. Each copy gets another number in the name of the namespace.
namespace unit00000 {

template <typename Value, int Size>
class Ring {
 public:
  void push(Value value) { values_[next_++ % Size] = value; }

  template <typename Visit>
  void each(Visit visit) const {
    for (const Value& value : values_) visit(value);
  }

 private:
  Value values_[Size] = {};
  unsigned next_ = 0;
};

template <typename Value, int Size>
Value total(const Ring<Value, Size>& ring) {
  Value sum = 0;
  ring.each([&](Value value) { sum += value * value; });
  return sum;
}

struct Meter {
  long count(long value);
  double weigh(double value);

  Ring<long, 7> counts;
  Ring<double, 13> weights;
};

long Meter::count(long value) {
  counts.push(value);
  return total(counts);
}

double Meter::weigh(double value) {
  weights.push(value);
  return total(weights) / static_cast<double>(total(counts) + 1);
}

}  // namespace unit00000
