// The operator spinup::sparse_mm(a, b) = a @ b for float32 matrices, which skips the zeros of `a`. See products.py.
//
// Row i of the result is the sum over k of a[i, k] * b[k, :]. It is built from tiles of b that fit the first-level
// cache, with the sums in eight vector registers, and a bit mask that says which k count. Each sum takes its terms in
// the order of k, so AVX2 and AVX-512 give the same bits.

namespace sparse {

constexpr int64_t REGISTERS = 8;
constexpr int64_t DEPTH = 64, WIDTH = LANES * REGISTERS;  // a tile's rows, one for each bit of a mask, and its columns

// NaN counts as not zero, so that it spreads.
static uint64_t nonzero_mask(const Line<DEPTH>& line) {
  uint64_t mask = 0;
  for (int k = 0; k < DEPTH; k += LANES) mask |= nonzero_lanes(load(line.at + k)) << k;
  return mask;
}

// out[0 : WIDTH] = (0 if first else out) + a @ tile
static inline void add_row(const Line<DEPTH>& a, uint64_t mask, const Line<WIDTH>* tile, bool first, float* out) {
  Vector sums[REGISTERS];
  for (int r = 0; r < REGISTERS; r++) sums[r] = first ? Vector{} : load(out + r * LANES);
  for (; mask; mask &= mask - 1) {
    const int64_t k = __builtin_ctzll(mask);
    for (int r = 0; r < REGISTERS; r++) sums[r] = multiply_add(a.at[k], load(tile[k].at + r * LANES), sums[r]);
  }
  for (int r = 0; r < REGISTERS; r++) store(out + r * LANES, sums[r]);
}

// Rows [top, top + count) of a @ b.
static void multiply_rows(const Matrix& a, const Matrix& b, int64_t top, int64_t count, float* out) {
  static thread_local std::vector<Line<DEPTH>> line_storage(MOST_ROWS);
  static thread_local std::vector<Line<WIDTH>> edge_storage(MOST_ROWS);
  Line<DEPTH>* lines = line_storage.data();
  Line<WIDTH>* edge = edge_storage.data();  // the result's last, narrower columns
  Line<WIDTH> tile[DEPTH];
  uint64_t masks[MOST_ROWS];
  for (int64_t k = 0; k < a.columns; k += DEPTH) {
    pack(a, top, count, k, lines);
    std::transform(lines, lines + count, masks, nonzero_mask);
    for (int64_t j = 0; j < b.columns; j += WIDTH) {
      pack(b, k, std::min(DEPTH, b.rows - k), j, tile);
      const bool whole = j + WIDTH <= b.columns;
      for (int64_t i = 0; i < count; i++)
        add_row(lines[i], masks[i], tile, k == 0, whole ? out + (top + i) * b.columns + j : edge[i].at);
    }
  }
  const int64_t rest = b.columns % WIDTH;
  for (int64_t i = 0; i < count; i++) std::copy_n(edge[i].at, rest, out + (top + i + 1) * b.columns - rest);
}

}  // namespace sparse

STABLE_TORCH_LIBRARY_FRAGMENT(spinup, m) { m.def("sparse_mm(Tensor a, Tensor b) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(spinup, CPU, m) { m.impl("sparse_mm", TORCH_BOX(&product<sparse::multiply_rows>)); }
