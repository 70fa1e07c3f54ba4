// The encodings are llvm-mc's, and the outcomes are those of running them in QEMU.
#include <gtest/gtest.h>

#include <numeric>

#include "interpreter.h"

namespace probeline {
namespace {

/// The defaults are the state before each instruction.
struct Arm64State {
  std::uint64_t x0 = 0x1122334455667788;
  std::uint64_t x4 = 0x41000020;
  std::uint64_t nzcv = 0b1000;
  std::uint64_t word = 0x8786858483828180;  ///< Where x4 points at first.
  bool branches = false;
};

std::uint64_t flags_from(std::uint64_t nzcv) {
  return (nzcv >> 3 & 1) * negative_flag | (nzcv >> 2 & 1) * zero_flag | (~nzcv >> 1 & 1) * below_flag |
         (nzcv & 1) * overflow_flag;
}

Interpreter run_arm64(std::uint32_t instruction) {
  const Arm64State before;
  Interpreter machine{.values = {before.x0, 0xffffffff8000fff0, 5, 0, before.x4, 8, UINT64_MAX}};
  machine.values[flags_location] = flags_from(before.nzcv);
  machine.memory_address = before.x4 - 32;
  std::iota(machine.memory.begin(), machine.memory.end(), 0x60);
  machine.run(lift_arm64({reinterpret_cast<const std::uint8_t*>(&instruction), 4}, {0x12345678}));
  return machine;
}

TEST(Arm64Lifter, AgreesWithAnEmulator) {
  const std::vector<std::pair<std::uint32_t, Arm64State>> cases{
      {0x11400420, {.x0 = 0x80010ff0}},                                    // add w0, w1, #1, lsl #12
      {0xab010020, {.x0 = 0xffffffff0001ffe0, .nzcv = 0b1010}},            // adds x0, x1, x1
      {0x6b811040, {.x0 = 0x7fff006, .nzcv = 0b0000}},                     // subs w0, w2, w1, asr #4
      {0x3100043f, {}},                                                    // cmn w1, #1
      {0xb100003f, {}},                                                    // cmn x1, #0
      {0xeb21a85f, {.nzcv = 0b0000}},                                      // cmp x2, w1, sxth #2
      {0x8b210440, {.x0 = 0x1e5}},                                         // add x0, x2, w1, uxtb #1
      {0xcb41f3e0, {.x0 = 0xfffffffffffffff1}},                            // neg x0, x1, lsr #60
      {0x9a020040, {.x0 = 0xa}},                                           // adc x0, x2, x2
      {0x5a010040, {.x0 = 0x7fff0014}},                                    // sbc w0, w2, w1
      {0x9200f020, {.x0 = 0x5555555500005550}},                            // and x0, x1, #0x5555555555555555
      {0x32041c40, {.x0 = 0xf000000f}},                                    // orr w0, w2, #0xf000000f
      {0xcae13000, {.x0 = 0x11d2334455618878}},                            // eon x0, x0, x1, ror #12
      {0x0a210000, {.x0 = 0x55660008}},                                    // bic w0, w0, w1
      {0x2a0103e0, {.x0 = 0x8000fff0}},                                    // mov w0, w1
      {0x128002a0, {.x0 = 0xffffffea}},                                    // mov w0, #-22
      {0xd2a00020, {.x0 = 0x10000}},                                       // mov x0, #65536
      {0xf2d7dde0, {.x0 = 0x1122beef55667788}},                            // movk x0, #48879, lsl #32
      {0x7297dde0, {.x0 = 0x5566beef}},                                    // movk w0, #48879
      {0x531d7020, {.x0 = 0x7ff80}},                                       // lsl w0, w1, #3
      {0xd354fc20, {.x0 = 0xffffffff800}},                                 // lsr x0, x1, #20
      {0x13087c20, {.x0 = 0xff8000ff}},                                    // asr w0, w1, #8
      {0x93407c20, {.x0 = 0xffffffff8000fff0}},                            // sxtw x0, w1
      {0x13001c20, {.x0 = 0xfffffff0}},                                    // sxtb w0, w1
      {0x53003c20, {.x0 = 0xfff0}},                                        // uxth w0, w1
      {0xd34c5000, {.x0 = 0x67}},                                          // ubfx x0, x0, #12, #9
      {0x13043c20, {.x0 = 0xffffffff}},                                    // sbfx w0, w1, #4, #12
      {0x937d7c20, {.x0 = 0xfffffffc0007ff80}},                            // sbfiz x0, x1, #3, #32
      {0x531c1c20, {.x0 = 0xf00}},                                         // ubfiz w0, w1, #4, #8
      {0xb3780c40, {.x0 = 0x1122334455667588}},                            // bfi x0, x2, #8, #4
      {0x330c4c20, {.x0 = 0x5566770f}},                                    // bfxil w0, w1, #12, #8
      {0x93c14000, {.x0 = 0x7788ffffffff8000}},                            // extr x0, x0, x1, #16
      {0x9ac22000, {.x0 = 0x2446688aaccef100}},                            // lsl x0, x0, x2
      {0x1ac22820, {.x0 = 0xfc0007ff}},                                    // asr w0, w1, w2
      {0x9b020020, {.x0 = 0x11223341d56b7738}},                            // madd x0, x1, x2, x0
      {0x1b028020, {.x0 = 0xd56177d8}},                                    // msub w0, w1, w2, w0
      {0x9b220c20, {.x0 = 0xfffffffd8004ffb0}},                            // smaddl x0, w1, w2, x3
      {0x9ba27c20, {.x0 = 0x28004ffb0}},                                   // umull x0, w1, w2
      {0x1ac20820, {.x0 = 0x1999ccc9}},                                    // udiv w0, w1, w2
      {0x9ac30820, {.x0 = 0x0}},                                           // udiv x0, x1, x3
      {0x1a824020, {.x0 = 0x8000fff0}},                                    // csel w0, w1, w2, mi
      {0x9a82a420, {.x0 = 0x6}},                                           // csinc x0, x1, x2, ge
      {0x5a820020, {.x0 = 0xfffffffa}},                                    // csinv w0, w1, w2, eq
      {0xda822420, {.x0 = 0xfffffffffffffffb}},                            // csneg x0, x1, x2, hs
      {0x1a9fa7e0, {.x0 = 0x1}},                                           // cset w0, lt
      {0xda9f03e0, {.x0 = 0xffffffffffffffff}},                            // csetm x0, ne
      {0xfa454842, {.nzcv = 0b0110}},                                      // ccmp x2, #5, #2, mi
      {0xfa410046, {.nzcv = 0b0110}},                                      // ccmp x2, x1, #6, eq
      {0x3a411020, {.nzcv = 0b0011}},                                      // ccmn w1, w1, #0, ne
      {0x5400004b, {.branches = true}},                                    // b.lt #8
      {0x54000048, {}},                                                    // b.hi #8
      {0x34000043, {.branches = true}},                                    // cbz w3, #8
      {0xb5000043, {}},                                                    // cbnz x3, #8
      {0xb7f80041, {.branches = true}},                                    // tbnz x1, #63, #8
      {0x36100042, {}},                                                    // tbz w2, #2, #8
      {0xb9400480, {.x0 = 0x87868584}},                                    // ldr w0, [x4, #4]
      {0x389ff080, {.x0 = 0x7f}},                                          // ldursb x0, [x4, #-1]
      {0x78e56880, {.x0 = 0xffff8988}},                                    // ldrsh w0, [x4, x5]
      {0xb8a6d880, {.x0 = 0x7f7e7d7c}},                                    // ldrsw x0, [x4, w6, sxtw #2]
      {0xf85f8c80, {.x0 = 0x7f7e7d7c7b7a7978, .x4 = 0x41000018}},          // ldr x0, [x4, #-8]!
      {0x38410480, {.x0 = 0x80, .x4 = 0x41000030}},                        // ldrb w0, [x4], #16
      {0xa9400084, {.x0 = 0x8f8e8d8c8b8a8988, .x4 = 0x8786858483828180}},  // ldp x4, x0, [x4]
      {0x68fe0081, {.x0 = 0xffffffff87868584, .x4 = 0x41000010}},          // ldpsw x1, x0, [x4], #-16
      {0x88dffc80, {.x0 = 0x83828180}},                                    // ldar w0, [x4]
      {0x79000081, {.word = 0x878685848382fff0}},                          // strh w1, [x4]
      {0xf800849f, {.x4 = 0x41000028, .word = 0x0}},                       // str xzr, [x4], #8
      {0x29000881, {.word = 0x58000fff0}},                                 // stp w1, w2, [x4]
      {0xa9bf8881, {.x4 = 0x41000018, .word = 0x5}},                       // stp x1, x2, [x4, #-8]!
      {0xb8220080, {.x0 = 0x83828180, .word = 0x8786858483828185}},        // ldadd w2, w0, [x4]
      {0xf8211080, {.x0 = 0x8786858483828180, .word = 0x3820000}},         // ldclr x1, x0, [x4]
      {0x38228080, {.x0 = 0x80, .word = 0x8786858483828105}},              // swpb w2, w0, [x4]
      {0xc8a07c81, {.x0 = 0x8786858483828180}},                            // cas x0, x1, [x4]
      {0xf9800080, {}},                                                    // prfm pldl1keep, [x4]
  };
  for (const auto& [instruction, expected] : cases) {
    SCOPED_TRACE(testing::Message() << std::hex << instruction);
    const Interpreter machine = run_arm64(instruction);
    std::uint64_t word = 0;
    std::memcpy(&word, &machine.memory[32], 8);
    EXPECT_EQ(machine.values[0], expected.x0);
    EXPECT_EQ(machine.values[4], expected.x4);
    EXPECT_EQ(machine.values[flags_location], flags_from(expected.nzcv));
    EXPECT_EQ(word, expected.word);
    EXPECT_EQ(machine.outcome == 1, expected.branches);
    EXPECT_EQ(machine.unknown_bits, Interpreter().unknown_bits);
  }
}

TEST(Arm64Lifter, MakesAddressesConstants) {
  EXPECT_EQ(run_arm64(0x10000040).values[0], 0x12345680);  // adr x0, #8
  EXPECT_EQ(run_arm64(0xb0000000).values[0], 0x12346000);  // adrp x0, #4096
}

TEST(Arm64Lifter, SaysWhatItDoesNotKnow) {
  EXPECT_NE(run_arm64(0xdac01020).unknown_bits[0], 0);               // clz x0, x1
  EXPECT_NE(run_arm64(0x9e660000).unknown_bits[0], 0);               // fmov x0, d0
  EXPECT_NE(run_arm64(0x1e612000).unknown_bits[flags_location], 0);  // fcmp d0, d1
  EXPECT_NE(run_arm64(0xc8017c80).unknown_bits[1], 0);               // stxr w1, x0, [x4]
  EXPECT_TRUE(run_arm64(0xc8017c80).is_memory_unknown);
}

}  // namespace
}  // namespace probeline
