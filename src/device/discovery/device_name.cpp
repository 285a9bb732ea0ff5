#include "device/discovery/device_name.hpp"

#include "base/text.hpp"

namespace stoker::detail {

std::optional<DeviceName> parse_device_name(std::string_view text) {
  DeviceName name;
  if (text == "auto") return name;
  const std::vector<std::string_view> parts = split(text, ':');
  auto part = parts.begin();
  for (const Backend backend : {Backend::cuda, Backend::opencl, Backend::sycl}) {
    if (*part == to_string(backend)) name.backend = backend;
  }
  if (name.backend && ++part == parts.end()) return name;
  for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::gpu, DeviceKind::accelerator}) {
    if (*part == to_string(kind)) name.kind = kind;
  }
  if (name.kind && ++part == parts.end()) return name;
  const auto index = parse_number<std::size_t>(*part);
  if (!index || ++part != parts.end()) return std::nullopt;
  name.index = index;
  return name;
}

int preference(const DeviceInfo& info) {
  if (info.kind == DeviceKind::gpu) return info.integrated ? 1 : 0;
  if (info.kind == DeviceKind::cpu) return 3;
  // No query tells an emulator. Intel's and Altera's have the word in their names.
  const bool is_emulator = (info.name + ' ' + info.driver).find("Emulat") != std::string::npos;
  return is_emulator ? 4 : 2;
}

bool same_hardware(const DeviceInfo& a, const DeviceInfo& b) {
  if (a.kind != b.kind) return false;
  // Every CPU driver drives the whole host.
  if (a.kind == DeviceKind::cpu) return true;
  // Partitions of one GPU share its PCI address, and differ in their UUIDs.
  if (!a.uuid.empty() && !b.uuid.empty()) return a.uuid == b.uuid;
  return !a.pci_address.empty() && a.pci_address == b.pci_address;
}

std::vector<std::size_t> devices_like(const DeviceInfo& best, std::span<const DeviceInfo> devices) {
  std::vector<std::size_t> alike;
  for (std::size_t at = 0; at < devices.size(); ++at) {
    const auto is_it = [&](std::size_t other) {
      return same_hardware(devices[other], devices[at]);
    };
    if (devices[at].kind == best.kind && devices[at].integrated == best.integrated &&
        std::ranges::none_of(alike, is_it)) {
      alike.push_back(at);
    }
  }
  return alike;
}

}  // namespace stoker::detail
