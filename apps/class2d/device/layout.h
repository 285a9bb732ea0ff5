// What the host and the kernels both read. It is OpenCL C, and C++ inside a namespace.

// NOLINTBEGIN(modernize-use-using)

// A spectrum is planes of the half-plane's pixels, which are in the order of their shells. With
// h the CTF and scale, w the reciprocal of the noise, X the masked transform and X' the unmasked:
enum {
  MATCH_RE,
  MATCH_IM,
  MATCH_WEIGHT,  // w h X and w h h, tempered, in the shells that are compared
  DATA_RE,
  DATA_IM,
  DATA_WEIGHT,  // w h X' and w h h
  FIT_RE,
  FIT_IM,
  FIT_WEIGHT,  // h X and h h; later Re(X conj P) and |P|^2 in the first and last
  PLANES
};

// A row is a class and a coarse angle, and a sample is a row and a coarse shift. It has eight fine
// ones: two angles, each shifted by (+,+), (-,-), (+,-) and (-,+).
enum { SHIFT_BITS = 12, FINE = 8 };
// The draws that pass one makes for a particle, and so the most samples that it can keep by them.
enum { DRAWS = 128 };

// The CTF's phase in turns, as a polynomial in the pixel.
typedef struct {
  float phase, k2, k4, x2_less_y2, xy;
  float amplitude, decay;
} Ctf;

enum { HIGHEST_DEGREE = 10, PHASE_TERMS = (HIGHEST_DEGREE + 1) * (HIGHEST_DEGREE + 2) / 2 };

// An optics group's aberrations, in turns, as a polynomial in the cycles for each pixel. Its terms
// go by degree, and within that by the power of y.
typedef struct {
  uint is_premultiplied, degrees;
  float phase[PHASE_TERMS];
} Optics;

// Premultiplying scales the noise by the CTF too. The floor stands for the noise that the box and
// the mask spread into the CTF's zeros. The divisor makes the mean over its rings 1.
static inline float premultiplied_variance(float ctf) { return (ctf * ctf + 0.1f) / 0.6f; }

typedef struct {
  Ctf ctf;
  int shift_x, shift_y;
  float x, y, cosine, sine;  // the pose, if it is kept; the CTF is then turned with the image
  float gain, scale;
  uint optics;
  uint own_noise;  // the row of the precisions that multiplies that of its optics group
  uint side;       // 1 or 2
  uint half_set;   // which of a class's sums it is added to
  uint last_class;
  float self_match;  // what its own noise in that class's average adds to its score there
  float first_draw;  // from 0 to 1
} Input;

typedef struct {
  float log_share;   // less the log-volume that its own noise adds
  float x, y;        // its members' mean offset, in pixels
  uint barred_side;  // or 0
  uint scatters;     // whether its noise is above the common noise
  uint radius;       // beyond which its spectra are zero
  uint pixels;       // to that radius, and padded
} Prior;

typedef struct {
  uint samples;  // that pass one kept
  uint runner_up;
  float lead;  // of the best class over that one, in pass one
  uint best_sample, best_fine;
  float best_weight, kept_weight, log_sum;
  float cross, model;                                    // in the shells with a strong signal
  float weighted_cross, weighted_model, weighted_power;  // in those that are compared
  float turn, x, y;  // from the best pose to the mean of those near it, in coarse angles and pixels
} Outcome;

typedef struct {
  uint box, pitch, shells;
  uint all_pixels;             // padded, to the last shell
  uint pixels, coarse_pixels;  // padded
  uint radius, match_radius, coarse_radius;
  uint angles, rows, shifts, most_samples, fine_samples;
  // Half a turn conjugates a spectrum, so of an even number of angles pass one multiplies only the
  // first half. A column is a class and such an angle.
  uint classes, column_angles, columns;
  uint draws;      // whether pass one draws its samples, or else keeps the likeliest
  uint half_sets;  // 1 or 2
  uint reach;      // of the padded transforms, in their own pixels
  uint flips_phases, keeps_first_peak, keeps_poses;
  float quarter_step, offset_weight;
  float temper;             // multiplies every log-likelihood
  float contrast_variance;  // of a particle's contrast about that of its class
} Sizes;

// The width of a mask's soft edge, in pixels.
enum { MASK_EDGE = 5 };

typedef struct {
  float cosine, sine;  // of the angle that lays a helical segment's tube along x
  float reach;         // of its offset along the tube, in pixels; 0 if that is free
} Segment;

// The prior on a segment's angle, by its distance in radians from that of the tube.
typedef struct {
  float angle_weight, angle_reach;
  uint is_bimodal;
} Limits;

// The rows of some whole classes. Their spectra and sums are each one allocation.
typedef struct {
  uint first_row, rows;
} Block;

typedef struct {
  short x, y;
  int shell;  // past the last in the padding
} Pixel;

// NOLINTEND(modernize-use-using)
