// What the host and the kernels both read. It is OpenCL C, and C++ inside a namespace.

// NOLINTBEGIN(modernize-use-using)

// A row is a byte for each column. A feature with more bins than a byte holds has several columns,
// of which at most one is not MISSING.
enum { MISSING = 255, BINS_A_COLUMN = 255, CELLS_A_COLUMN = 256, COLUMNS_A_BLOCK = 16 };
// The stride of a page of sparse rows. Such a page is 32-bit words: where each row starts and where
// the last ends, and then the rows' entries. An entry is its column times 256 plus its byte, and a
// row's never fall. A value without a bin is the MISSING of the column before its feature's.
enum { SPARSE = 0 };
enum { NUMERIC, ONE_HOT, PARTITIONED };
// How a row's margins give its predictions. SORTED puts quantiles in order, and with GAPS each
// margin after the first gives the distance from one expectile to the next.
enum { IDENTITY, LOGIT, SOFTMAX, LOG, STEP, SORTED, GAPS };
enum { AFT_NORMAL, AFT_LOGISTIC, AFT_EXTREME };
// An exact sum of floats has two longs for each 16 powers of two.
enum { SCORE_LIMBS = 32 };
// Sampling by gradients tells eight sizes apart in each of 48 powers of two.
enum { SIZE_LEVELS = 384 };

typedef struct {
  uint source;  // its place in the raw data
  uint kind;
  uint bins;
  uint column;
  uint columns;
  uint cell;        // its first in a histogram of all the features
  uint first_edge;  // of its lower bounds, or of its categories
  int monotone;
} Feature;

typedef struct {
  float eta, lambda, alpha, gamma, min_child_weight, max_delta_step;
  uint max_depth, max_leaves, by_gain, max_cat_threshold;
  uint is_old_checkpoint;
  uint features, features_a_tree, features_a_level, features_a_node;
  uint stride;       // of a training row, in bytes
  uint slot_cells;   // that a histogram holds, which may be only a window's
  uint set_words;    // of a node's set of categories
  uint most_splits;  // in one step
  uint kept_slots;   // histograms that outlast their step; the others are scratch
} Settings;

// The features that the histograms hold, and the columns that those lie in. For dense rows those
// are whole blocks, with all their cells. For sparse rows a feature has only the cells of its bins,
// and the window's first cell holds the root's sums.
typedef struct {
  uint first_feature, features;
  uint first_column, columns;
  uint first_cell;
} Window;

// Sums are in units of the tree's scale.
typedef struct {
  long g, h;
  long left_g, left_h;
  ulong best;       // the gain's bits, then the complement of the feature
  uint begin, end;  // this rank's rows, in the list that the parity of the depth picks
  uint depth;
  int slot;            // of its histogram, or -1
  int minus_slot;      // if not -1, `slot` still holds the parent's, and this one the sibling's
  float lower, upper;  // of its weight
  float weight, value, gain;
  uint feature, bin, missing_left;
  uint left;  // 0 in a leaf; the right child is the next node
} Node;

// What a row needs of a node.
enum { RULE_MISSING_LEFT = 1 << 8, RULE_IS_SET = 1 << 9 };
typedef struct {
  uint left;
  uint column;
  uint bin;    // the last that goes left; in a leaf, the bits of the value
  uint flags;  // and in the low byte, the feature's columns
} Rule;

typedef struct {
  ulong moved;  // rows so far: those to the left in the low half, the others in the high
  uint node, begin, end, first_tile;
} Split;

// A histogram that is built from rows.
typedef struct {
  uint split, is_right, depth;
} Build;

typedef struct {
  long g, h;   // of one side
  ulong last;  // that side's last bin or key
  uint has_missing, is_descending;
} Candidate;

// A step splits some nodes, moves their rows, and finds their children's best splits.
typedef struct {
  uint nodes, first_new, first_unseen;
  uint splits, tiles;
  uint builds, first_slot, next_slot;
} Plan;

// Which nodes a step splits. From the third level on, the root's two subtrees may take turns, each
// with plans of its own. The first step of each starts from the plan that made the root's children.
enum { WHOLE_TREE, START_LEFT, START_RIGHT, SAME_SIDE };

typedef struct {
  uint top;  // each pair has a row among so many first ones; 0 for pairs from the whole query
  uint has_exponential_gains, divides_by_distance, normalises;
  float pairs_a_row;  // if `top` is 0
  float weight;
} Pairing;

// A node of a finished model.
enum { TEST_MISSING_LEFT = 1, TEST_IS_SET = 2 };
typedef struct {
  uint left;  // 0 in a leaf
  uint feature;
  uint value;  // the bits of a threshold or a leaf, or where a set starts with its size
  uint flags;
} Test;

// The way from a node to one child. A tree's edges are listed as a walk in depth meets them.
enum { NO_EDGE = -1 };
typedef struct {
  uint parent, child;  // among the tests
  uint feature;
  uint depth;     // the root's two edges have 0
  uint closes;    // if the child is a leaf, how many edges' subtrees end with it
  int earlier;    // the nearest edge above it that has the same feature
  float share;    // of the parent's cover
  float through;  // the product of the shares of its feature's edges, down to and with this one
} Edge;

// NOLINTEND(modernize-use-using)
