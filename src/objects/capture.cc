#include "objects/capture.h"

#include <cstring>

#include "base/bits.h"
#include "base/cursor.h"

namespace probeline {

void Capture::add_field(std::string name, Field field) {
  field.offset = size_;
  size_ += (field.size + 7) / 8 * 8;
  fields_.emplace(std::move(name), std::move(field));
}

void Capture::add(std::string name, const Root& root, std::string_view path, std::uint32_t size) {
  const std::optional<Route>& route = types_->route(types_->structure(root.tag), path);
  if (!route) return;
  const auto whole = static_cast<std::uint32_t>(route->type.size());
  add_field(std::move(name), {Field::Kind::bytes, root.pointer, *route, size != 0 ? size : whole});
}

void Capture::add_text(std::string name, const Root& root, std::string_view path, std::uint32_t size) {
  if (const auto& route = types_->route(types_->structure(root.tag), std::string(path) + ".0"))
    add_field(std::move(name), {Field::Kind::text, root.pointer, *route, size});
}

void Capture::add_number(std::string name, const Expression& value) {
  add_field(std::move(name), {Field::Kind::number, value, {}, 8});
}

// A read that fails gives zeros, and so does each read through those. So this needs no branch for the verifier to try.
void Capture::emit(bpf::SiteProgram& program, std::int64_t offset) const {
  using namespace bpf;
  std::map<Expression, std::vector<const Field*>> by_root;
  for (const auto& [name, field] : fields_) by_root[field.root].push_back(&field);
  const StackSlot root_value = program.reserve(8);
  for (const auto& [root, fields] : by_root) {
    const Label has_root = program.label();
    program.store_number(frame, root_value, 0);
    root ? program.evaluate(root, has_root) : program.move(r0, saved);
    program.store(frame, root_value, r0);
    program.place(has_root);
    for (const Field* field : fields) {
      program.load(r0, frame, root_value);
      if (field->kind == Field::Kind::number) {
        program.store(record, offset + field->offset, r0);
        continue;
      }
      for (const std::uint64_t hop : field->route.hops) program.read_kernel(r0, static_cast<std::int64_t>(hop));
      program.point(r3, r0, static_cast<std::int64_t>(field->route.bit_offset / 8));
      program.point(r1, record, offset + field->offset);
      program.set(r2, field->size);
      program.call(field->kind == Field::Kind::text ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel);
    }
  }
}

Capture::Values Capture::decode(Bytes bytes) const {
  return bytes.size() < size_ ? Values() : Values(*this, bytes.first(size_));
}

Bytes Capture::Values::bytes(std::string_view name) const {
  if (layout_ == nullptr) return {};
  const auto field = layout_->fields_.find(name);
  return field == layout_->fields_.end() ? Bytes() : Bytes(bytes_).subspan(field->second.offset, field->second.size);
}

std::uint64_t Capture::Values::number(std::string_view name, std::size_t index) const {
  const Bytes all = bytes(name);
  std::uint64_t word = 0;
  if (8 * index >= all.size()) return 0;
  std::memcpy(&word, all.data() + 8 * index, std::min(sizeof word, all.size() - 8 * index));
  const Route& route = layout_->fields_.find(name)->second.route;
  return route.bit_size != 0 ? word >> route.bit_offset % 8 & low_mask(route.bit_size) : word;
}

std::string Capture::Values::text(std::string_view name) const {
  const std::string_view all = as_text(bytes(name));
  return std::string(all.substr(0, all.find('\0')));
}

Expression member_value(KernelTypes& types, const Capture::Root& root, std::string_view path) {
  const std::optional<Route>& route = types.route(types.structure(root.tag), path);
  if (!route) return constant(0);
  Expression address = root.pointer;
  for (const std::uint64_t hop : route->hops) address = load(plus(address, hop), 8);
  return load(plus(address, route->bit_offset / 8), std::min<std::uint64_t>(route->type.size(), 8));
}

}  // namespace probeline
