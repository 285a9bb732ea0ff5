// Images, sampled in software by the rules of OpenCL 1.2's section 8. CUDA's textures would round a
// filter's weights to 8 bits, and cannot be written.
//
// An image's format is known only at the launch. Pixels of floats are read and written inline, and
// all else in functions of their own, so that a kernel with many reads stays small. Where OpenCL
// leaves a result undefined, nothing outside the image is touched.

// The host's SoftwareImage has the same layout. Formats have the values of the CLK_ constants.
struct __pixels {
  char* start;
  int size[3];
  ushort order;
  ushort channel_type;
};

// An array's layers lie along the axis after its last.
template <int Axes, bool IsArray>
struct __image {
  __pixels pixels;
};

enum : ushort { __order_r = 0x10B0, __order_rg = 0x10B2, __order_rgba = 0x10B5, __order_bgra };
enum : ushort { __snorm8 = 0x10D0, __snorm16, __unorm8, __unorm16 };
enum : ushort { __int8s = 0x10D7, __int16s, __int32s, __uint8s, __uint16s, __uint32s };
enum : ushort { __halves = 0x10DD, __floats };

// The bits of a sampler.
enum : uint { __normalized = 1, __addressing = 0xe, __linear = 0x20 };
enum : uint { __with_border = 4, __repeating = 6, __mirrored = 8 };

// A pixel's place along each axis. It may be outside the image.
struct __position {
  int at[3];
};

inline bool __is_inside(const __pixels& image, __position place) {
  return uint(place.at[0]) < uint(image.size[0]) && uint(place.at[1]) < uint(image.size[1]) &&
         uint(place.at[2]) < uint(image.size[2]);
}

inline long __pixel_index(const __pixels& image, __position place) {
  return (long(place.at[2]) * image.size[1] + place.at[1]) * image.size[0] + place.at[0];
}

inline int __channel_count(const __pixels& image) {
  return image.order == __order_r ? 1 : image.order == __order_rg ? 2 : 4;
}

// Where a colour's lane lies in its pixel.
inline int __channel_of(const __pixels& image, int lane) {
  return image.order == __order_bgra && lane != 3 ? 2 - lane : lane;
}

template <class T>
T __within(T x, T lowest, T highest) {
  // In this order, a NaN gives the lowest.
  return x > lowest ? (x < highest ? x : highest) : lowest;
}

// Conversions: section 8.3. T is float, int or uint.

template <class Stored>
float __from_normalized(Stored value) {
  // Fast math must not make the largest value anything but 1.
  return ::fmax(__fdiv_rn(value, __highest<Stored>), -1.0f);
}

template <class Stored>
Stored __to_normalized(float value) {
  if (value != value) return 0;
  return Stored(
      ::rint(__within<float>(value * __highest<Stored>, __lowest<Stored>, __highest<Stored>)));
}

template <class T>
T __load_channel(const __pixels& image, long at) {
  const ushort type = image.channel_type;
  if constexpr (__is_real<T>) {
    if (type == __snorm8) return __from_normalized(((signed char*)image.start)[at]);
    if (type == __snorm16) return __from_normalized(((short*)image.start)[at]);
    if (type == __unorm8) return __from_normalized(((uchar*)image.start)[at]);
    if (type == __unorm16) return __from_normalized(((ushort*)image.start)[at]);
    if (type == __halves) return __from_half(((half*)image.start)[at]);
    if (type == __floats) return ((float*)image.start)[at];
  } else {
    if (type == __int8s) return ((signed char*)image.start)[at];
    if (type == __int16s) return ((short*)image.start)[at];
    if (type == __uint8s) return ((uchar*)image.start)[at];
    if (type == __uint16s) return ((ushort*)image.start)[at];
    if (type == __int32s || type == __uint32s) return ((T*)image.start)[at];
  }
  return 0;
}

template <class Stored, class T>
void __store_saturated(const __pixels& image, long at, T value) {
  ((Stored*)image.start)[at] = Stored(__within<long>(value, __lowest<Stored>, __highest<Stored>));
}

template <class T>
void __store_channel(const __pixels& image, long at, T value) {
  const ushort type = image.channel_type;
  if constexpr (__is_real<T>) {
    if (type == __snorm8) ((signed char*)image.start)[at] = __to_normalized<signed char>(value);
    if (type == __snorm16) ((short*)image.start)[at] = __to_normalized<short>(value);
    if (type == __unorm8) ((uchar*)image.start)[at] = __to_normalized<uchar>(value);
    if (type == __unorm16) ((ushort*)image.start)[at] = __to_normalized<ushort>(value);
    if (type == __halves) ((ushort*)image.start)[at] = __to_half<__rte>(value);
    if (type == __floats) ((float*)image.start)[at] = value;
  } else {
    if (type == __int8s) __store_saturated<signed char>(image, at, value);
    if (type == __int16s) __store_saturated<short>(image, at, value);
    if (type == __uint8s) __store_saturated<uchar>(image, at, value);
    if (type == __uint16s) __store_saturated<ushort>(image, at, value);
    if (type == __int32s || type == __uint32s) ((T*)image.start)[at] = value;
  }
}

// A channel that is not stored reads as 0, or as 1 if it is alpha. The border, whose index is
// negative here, has 0 in every stored channel.
template <class T>
__noinline__ __vector<T, 4> __load_any_pixel(__pixels image, long index) {
  const int count = __channel_count(image);
  __vector<T, 4> colour{{0, 0, 0, T(count == 4 ? 0 : 1)}};
  if (index < 0) return colour;
  _Pragma("unroll") for (int lane = 0; lane < 4; ++lane) {
    if (lane < count)
      colour.at[lane] = __load_channel<T>(image, index * count + __channel_of(image, lane));
  }
  return colour;
}

template <class T>
__noinline__ void __store_any_pixel(__pixels image, long index, __vector<T, 4> colour) {
  const int count = __channel_count(image);
  _Pragma("unroll") for (int lane = 0; lane < 4; ++lane) {
    if (lane < count)
      __store_channel(image, index * count + __channel_of(image, lane), colour.at[lane]);
  }
}

template <class T>
__vector<T, 4> __load_pixel(const __pixels& image, __position place, bool is_inside) {
  const long index = is_inside ? __pixel_index(image, place) : -1;
  if (__is_real<T> && is_inside && image.channel_type == __floats) {
    if (image.order == __order_rgba) return ((__vector<T, 4>*)image.start)[index];
    if (image.order == __order_r) return {{((T*)image.start)[index], 0, 0, 1}};
  }
  return __load_any_pixel<T>(image, index);
}

template <class T>
void __store_pixel(const __pixels& image, __position place, __vector<T, 4> colour) {
  if (!__is_inside(image, place)) return;
  const long index = __pixel_index(image, place);
  const bool has_floats = __is_real<T> && image.channel_type == __floats;
  if (has_floats && image.order == __order_rgba) {
    ((__vector<T, 4>*)image.start)[index] = colour;
  } else if (has_floats && image.order == __order_r) {
    ((T*)image.start)[index] = colour.at[0];
  } else {
    __store_any_pixel(image, index, colour);
  }
}

// Addressing and filtering: sections 8.1, 8.2 and 8.4.

// A coordinate in pixels. For a sampler that repeats, it is from 0 to `size`.
inline float __unnormalized(uint sampler, float s, int size) {
  if ((sampler & __normalized) == 0) return s;
  if ((sampler & __addressing) == __repeating) s -= ::floor(s);
  if ((sampler & __addressing) == __mirrored) s = ::fabs(s - 2 * ::rint(0.5f * s));
  return s * size;
}

// Any float past the largest image will do for one that no int holds.
inline int __index_from(float whole) { return int(__within(whole, -2.0f, 1.5e9f)); }

// The pixel that stands for the one at `index`. Only the border stays outside the image.
inline int __addressed(uint sampler, int index, int size) {
  if ((sampler & __addressing) == __with_border) return index;
  if ((sampler & __addressing) == __repeating)
    index += index < 0 ? size : (index >= size ? -size : 0);
  return __within(index, 0, size - 1);
}

inline int __nearest(uint sampler, int index, int size) {
  return __addressed(sampler, index, size);
}
inline int __nearest(uint sampler, float s, int size) {
  return __addressed(sampler, __index_from(::floor(__unnormalized(sampler, s, size))), size);
}

inline int __layer(int index, int count) { return __within(index, 0, count - 1); }
inline int __layer(float s, int count) { return __layer(__index_from(::rint(s)), count); }

// The weighted sum of the 2, 4 or 8 pixels around a point. `layer` has an array's layer, and zeros.
template <int Axes, class Point>
__noinline__ __vector<float, 4> __filtered(__pixels image, uint sampler, Point point,
                                           __position layer) {
  int lower[Axes];
  float share[Axes];  // of the upper pixel
  _Pragma("unroll") for (int axis = 0; axis < Axes; ++axis) {
    const float u = __unnormalized(sampler, __lane(point, axis), image.size[axis]) - 0.5f;
    lower[axis] = __index_from(::floor(u));
    share[axis] = __within(u - ::floor(u), 0.0f, 1.0f);
  }
  __vector<float, 4> sum{};
  _Pragma("unroll") for (int corner = 0; corner < 1 << Axes; ++corner) {
    __position place = layer;
    float weight = 1;
    _Pragma("unroll") for (int axis = 0; axis < Axes; ++axis) {
      const int step = corner >> axis & 1;
      place.at[axis] = __addressed(sampler, lower[axis] + step, image.size[axis]);
      weight *= step != 0 ? share[axis] : 1 - share[axis];
    }
    const __vector<float, 4> colour = __load_pixel<float>(image, place, __is_inside(image, place));
    _Pragma("unroll") for (int lane = 0; lane < 4; ++lane) sum.at[lane] += weight * colour.at[lane];
  }
  return sum;
}

template <class T, int Axes, bool IsArray, class Point>
__vector<T, 4> __sampled(__image<Axes, IsArray> image, uint sampler, Point point) {
  const __pixels& pixels = image.pixels;
  __position place{};
  if constexpr (IsArray) place.at[Axes] = __layer(__lane(point, Axes), pixels.size[Axes]);
  if constexpr (__is_real<T> && __is_real<__element<Point>>) {
    if ((sampler & __linear) != 0) return __filtered<Axes>(pixels, sampler, point, place);
  }
  _Pragma("unroll") for (int axis = 0; axis < Axes; ++axis) {
    place.at[axis] = __nearest(sampler, __lane(point, axis), pixels.size[axis]);
  }
  const bool has_border = (sampler & __addressing) == __with_border;
  return __load_pixel<T>(pixels, place, !has_border || __is_inside(pixels, place));
}

template <class T, int Axes, bool IsArray, class Point>
void __written(__image<Axes, IsArray> image, Point point, __vector<T, 4> colour) {
  __position place{};
  _Pragma("unroll") for (int axis = 0; axis < Axes; ++axis) place.at[axis] = __lane(point, axis);
  if constexpr (IsArray) place.at[Axes] = __layer(__lane(point, Axes), image.pixels.size[Axes]);
  __store_pixel(image.pixels, place, colour);
}

// A read without a sampler is one of the nearest pixel, with no addressing.
#define __READ_AND_WRITE(read, write, T)                        \
  template <class Image, class Point>                           \
  __vector<T, 4> read(Image image, uint sampler, Point point) { \
    return __sampled<T>(image, sampler, point);                 \
  }                                                             \
  template <class Image, class Point>                           \
  __vector<T, 4> read(Image image, Point point) {               \
    return __sampled<T>(image, 0, point);                       \
  }                                                             \
  template <class Image, class Point>                           \
  void write(Image image, Point point, __vector<T, 4> colour) { \
    __written(image, point, colour);                            \
  }
__READ_AND_WRITE(read_imagef, write_imagef, float)
__READ_AND_WRITE(read_imagei, write_imagei, int)
__READ_AND_WRITE(read_imageui, write_imageui, uint)

#define __QUERY(name, answer)              \
  template <int Axes, bool IsArray>        \
  int name(__image<Axes, IsArray> image) { \
    return image.pixels.answer;            \
  }
__QUERY(get_image_width, size[0])
__QUERY(get_image_height, size[1])
__QUERY(get_image_depth, size[2])
__QUERY(get_image_array_size, size[Axes])
__QUERY(get_image_channel_order, order)
__QUERY(get_image_channel_data_type, channel_type)

template <int Axes, bool IsArray>
auto get_image_dim(__image<Axes, IsArray> image) {
  const int* size = image.pixels.size;
  if constexpr (Axes == 3) {
    return __vector<int, 4>{{size[0], size[1], size[2], 0}};
  } else {
    return __vector<int, 2>{{size[0], size[1]}};
  }
}
