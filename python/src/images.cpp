#include <algorithm>

#include "array.hpp"
#include "pickling.hpp"
#include "waiting.hpp"

namespace stoker::python {
namespace {

/// The strings that stand for an enum's values in Python.
template <class Enum>
struct Choices {
  const char* setting;
  std::vector<std::pair<std::string, Enum>> all;

  [[nodiscard]] Enum value(const std::string& name) const {
    std::string names;
    for (const auto& [known, its_value] : all) {
      if (known == name) return its_value;
      names += (names.empty() ? "" : ", ") + known;
    }
    throw InvalidArgument(std::string(setting) + " cannot be " + nb::repr(nb::cast(name)).c_str() +
                          "; choose from " + names);
  }
  [[nodiscard]] std::string name(Enum wanted) const {
    return std::ranges::find(all, wanted, &std::pair<std::string, Enum>::second)->first;
  }
};

Choices<ImageType> image_types() {
  using enum ImageType;
  return {"an image's type",
          {{"image1d", image1d},
           {"image1d_array", image1d_array},
           {"image1d_buffer", image1d_buffer},
           {"image2d", image2d},
           {"image2d_array", image2d_array},
           {"image3d", image3d}}};
}

Choices<ChannelOrder> orders() {
  using enum ChannelOrder;
  return {"order", {{"r", r}, {"rg", rg}, {"rgba", rgba}, {"bgra", bgra}}};
}

Choices<ChannelType> channel_types() {
  using enum ChannelType;
  return {"channel_type",
          {{"snorm8", snorm8},
           {"snorm16", snorm16},
           {"unorm8", unorm8},
           {"unorm16", unorm16},
           {"int8", int8},
           {"int16", int16},
           {"int32", int32},
           {"uint8", uint8},
           {"uint16", uint16},
           {"uint32", uint32},
           {"float16", float16},
           {"float32", float32}}};
}

Choices<Addressing> addressings() {
  using enum Addressing;
  return {"addressing",
          {{"none", none},
           {"clamp_to_edge", clamp_to_edge},
           {"clamp", clamp},
           {"repeat", repeat},
           {"mirrored_repeat", mirrored_repeat}}};
}

Choices<Filter> filters() {
  return {"filter", {{"nearest", Filter::nearest}, {"linear", Filter::linear}}};
}

std::vector<std::size_t> size_of(const Image& image) {
  const auto& sizes = image.size().sizes();
  return {sizes.begin(), sizes.begin() + image.size().dimensions()};
}

/// Of the array that holds its pixels in C order. One channel gets no axis of its own.
nb::tuple shape_of(const Image& image) {
  std::vector<std::size_t> shape = size_of(image);
  std::ranges::reverse(shape);
  const std::size_t channels = orders().name(image.format().order).size();
  if (channels > 1) shape.push_back(channels);
  return as_tuple(shape);
}

/// A normalized channel is stored as an integer. The other names are NumPy's own.
nb::object dtype_of(const Image& image) {
  std::string name = channel_types().name(image.format().channel_type);
  if (name.starts_with("snorm")) name.replace(0, 5, "int");
  if (name.starts_with("unorm")) name.replace(0, 5, "uint");
  return numpy().attr("dtype")(name);
}

/// An array of the right size in another shape, such as the transpose, would scramble the pixels.
void require_layout(const Image& image, nb::handle shape, nb::handle dtype) {
  if (shape.equal(shape_of(image)) && dtype.equal(dtype_of(image))) return;
  throw InvalidArgument(nb::str("the image holds {} in the shape {}, not {} in the shape {}")
                            .format(dtype_of(image), shape_of(image), dtype, shape)
                            .c_str());
}

Image allocate_image(const Queue& queue, const std::string& type, const Sizes& size,
                     const std::string& order, const std::string& channel_type) {
  const ImageType its_type = image_types().value(type);
  const Range its_size = range_from(size);
  const ImageFormat format{orders().value(order), channel_types().value(channel_type)};
  return without_gil([&] { return queue.allocate_image(its_type, its_size, format); });
}

Image upload_image(const Queue& queue, const ArrayLike& values, const Image& to) {
  const nb::object array =
      as_array(values, nb::hasattr(values, "dtype") ? nb::none() : dtype_of(to));
  require_layout(to, array.attr("shape"), array.attr("dtype"));
  const HostBytes from(array, false);
  without_gil([&] { queue.upload(from.span(), to); });
  return to;
}

NumpyArray download_image(const Queue& queue, const Image& from,
                          const std::optional<NumpyArray>& to) {
  NumpyArray array(to ? nb::borrow(*to) : numpy().attr("empty")(shape_of(from), dtype_of(from)));
  require_layout(from, array.attr("shape"), array.attr("dtype"));
  const HostBytes host(array, true);
  await(queue);
  without_gil([&] { queue.download(from, host.span()); });
  return array;
}

View<char> pixels_in(const Array& buffer, const Image& image, const QueueRef& queue) {
  require_layout(image, as_tuple(buffer.shape), buffer.dtype.object);
  return buffer.bytes_for(queue);
}

void copy_to_image(const QueueRef& queue, const Array& from, const Image& to) {
  const View<char> pixels = pixels_in(from, to, queue);
  without_gil([&] { queue.p->copy(pixels, to); });
}

void copy_from_image(const QueueRef& queue, const Image& from, const Array& to) {
  const View<char> pixels = pixels_in(to, from, queue);
  without_gil([&] { queue.p->copy(from, pixels); });
}

Sampler sampler_from(const std::string& addressing, const std::string& filter, bool normalized) {
  return {addressings().value(addressing), filters().value(filter), normalized};
}

void bind_samplers(nb::module_& module) {
  const auto construct = [](Sampler* self, const std::string& addressing, const std::string& filter,
                            bool normalized) {
    new (self) Sampler(sampler_from(addressing, filter, normalized));
  };
  nb::class_<Sampler>(module, "Sampler", "The argument for a `sampler_t` parameter.")
      .def("__init__", construct, nb::kw_only(), "addressing"_a = "clamp_to_edge",
           "filter"_a = "nearest", "normalized"_a = false)
      .def_prop_ro("addressing",
                   [](const Sampler& self) { return addressings().name(self.addressing); })
      .def_prop_ro("filter", [](const Sampler& self) { return filters().name(self.filter); })
      .def_ro("normalized", &Sampler::normalized);
  def_pickling<Sampler>(
      [](const Sampler& self) {
        nb::dict fields;
        fields["addressing"] = addressings().name(self.addressing);
        fields["filter"] = filters().name(self.filter);
        fields["normalized"] = self.normalized;
        return fields;
      },
      [](const nb::dict& fields) {
        return sampler_from(field<std::string>(fields, "addressing"),
                            field<std::string>(fields, "filter"),
                            field<bool>(fields, "normalized"));
      });
}

}  // namespace

void bind_images(nb::module_& module) {
  bind_samplers(module);
  nb::class_<Image>(module, "Image", "Pixels on a device, for a kernel's image parameter.")
      .def_prop_ro("type", [](const Image& self) { return image_types().name(self.type()); })
      .def_prop_ro(
          "size", [](const Image& self) { return as_tuple(size_of(self)); },
          "With the width first, as a launch's range is.")
      .def_prop_ro("order", [](const Image& self) { return orders().name(self.format().order); })
      .def_prop_ro(
          "channel_type",
          [](const Image& self) { return channel_types().name(self.format().channel_type); })
      .def_prop_ro("shape", shape_of, "Of the array that holds its pixels.")
      .def_prop_ro(
          "dtype", [](const Image& self) { return Any(dtype_of(self)); }, "Of that array.");
  nb::borrow<nb::class_<Device>>(nb::type<Device>())
      .def_prop_ro("has_images", [](const Device& self) {
        return without_gil([&] { return self.has_images(); });
      });
  nb::borrow<nb::class_<Queue>>(nb::type<Queue>())
      .def("allocate_image", allocate_image, "type"_a, "size"_a, nb::kw_only(), "order"_a = "rgba",
           "channel_type"_a = "float32", "An image, not initialised. The size has the width first.")
      .def("upload", upload_image, "values"_a, "to"_a, "Copies over a whole image.")
      .def("download", download_image, "image"_a, "to"_a = nb::none(), "Copies a whole image.")
      .def("copy", copy_to_image, "source"_a, "to"_a, "Copies a buffer over a whole image.")
      .def("copy", copy_from_image, "source"_a, "to"_a, "Copies a whole image to a buffer.");
}

}  // namespace stoker::python
