// Fills the model's variables from BTF. It has the names and types of a function's parameters, and the calling
// convention gives their places at the entry.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "btf/types.h"
#include "image/image.h"
#include "model/variable.h"

namespace probeline {

class BtfParameters : public VariableSource {
 public:
  /// For a module, `kernel` is its kernel's. Fails with `no_data` if the image has no BTF.
  static Result<std::unique_ptr<BtfParameters>> open(const Image& image, BtfParameters* kernel);
  BtfParameters(const Image& image, std::unique_ptr<BtfTypes> types) : image_(image), types_(std::move(types)) {}

  BtfTypes& types() { return *types_; }
  /// Fails where the convention is not certain; the cause completes "BTF does not tell:". A parameter whose place alone
  /// is uncertain has missing storage.
  Result<const Locals*> of(const Symbol& function);

  Type type_of(std::uint32_t variable) override { return entries_[variable].type; }
  const Locations& locations_of(std::uint32_t variable) override { return entries_[variable].locations; }
  Storage storage_of(std::uint32_t variable, std::size_t /*range*/) override { return entries_[variable].storage; }

 private:
  struct Entry {
    Type type;
    Locations locations;
    Storage storage;
  };
  Result<BtfTypes::Prototype> prototype_of(const Symbol& function);
  bool is_among_its_neighbours(const Symbol& function, std::uint32_t run);
  Variable add(std::string_view name, Entry entry);

  const Image& image_;
  std::unique_ptr<BtfTypes> types_;
  bool is_vouched_for_ = false, trusts_local_functions_ = false;
  std::deque<Entry> entries_;
  std::map<const Symbol*, Locals> functions_;
};

}  // namespace probeline
