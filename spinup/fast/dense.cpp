// The operator spinup::dense_mm(a, b) = a @ b for float32 matrices, shaped for AVX-512's 32 registers. See products.py.
//
// A block of the result stays in registers while a tile of b passes. `a` is read in place, whatever its strides.
// Each sum takes its terms in the order of k, as in sparse.cpp.

namespace dense {

constexpr int64_t DEPTH = 128;  // a tile's rows, so that the widest tile fits the first-level cache

// Adds a[top : top + count, k : k + DEPTH] @ b[k : k + DEPTH, j : j + VECTORS * LANES] to that part of `out`.
template <int64_t ROWS, int64_t VECTORS>
static void add_tile(const Matrix& a, const Matrix& b, int64_t top, int64_t count, int64_t k, int64_t j, float* out) {
  constexpr int64_t WIDTH = VECTORS * LANES;
  const int64_t depth = std::min(DEPTH, b.rows - k), width = std::min(WIDTH, b.columns - j);
  Line<WIDTH> tile[DEPTH], edge[ROWS] = {};
  pack(b, k, depth, j, tile);
  for (int64_t i = top; i < top + count; i += ROWS) {
    const int64_t rows = std::min(ROWS, top + count - i);
    const bool whole = rows == ROWS && width == WIDTH;  // otherwise the block goes through `edge`
    float* const corner = out + i * b.columns + j;
    float* const block = whole ? corner : edge[0].at;
    const int64_t stride = whole ? b.columns : sizeof(edge[0]) / sizeof(float);
    if (!whole && k > 0)
      for (int64_t r = 0; r < rows; r++) std::copy_n(corner + r * b.columns, width, edge[r].at);

    const float* factors[ROWS];
    Vector sums[ROWS][VECTORS];
#pragma GCC unroll 8
    for (int64_t r = 0; r < ROWS; r++) {
      factors[r] = a.at(i + std::min(r, rows - 1), k);
#pragma GCC unroll 4
      for (int64_t v = 0; v < VECTORS; v++) sums[r][v] = k == 0 ? Vector{} : load(block + r * stride + v * LANES);
    }
    for (int64_t d = 0; d < depth; d++)
#pragma GCC unroll 8
      for (int64_t r = 0; r < ROWS; r++)
#pragma GCC unroll 4
        for (int64_t v = 0; v < VECTORS; v++)
          sums[r][v] = multiply_add(factors[r][d * a.column_stride], load(tile[d].at + v * LANES), sums[r][v]);
#pragma GCC unroll 8
    for (int64_t r = 0; r < ROWS; r++)
#pragma GCC unroll 4
      for (int64_t v = 0; v < VECTORS; v++) store(block + r * stride + v * LANES, sums[r][v]);

    if (!whole)
      for (int64_t r = 0; r < rows; r++) std::copy_n(edge[r].at, width, corner + r * b.columns);
  }
}

static void multiply_rows(const Matrix& a, const Matrix& b, int64_t top, int64_t count, float* out) {
  for (int64_t k = 0; k < a.columns; k += DEPTH)
    for (int64_t j = 0; j < b.columns; j += 4 * LANES) {
      const int64_t vectors = (b.columns - j + LANES - 1) / LANES;
      (vectors == 1 ? add_tile<8, 1> : vectors == 2 ? add_tile<8, 2> : add_tile<6, 4>)(a, b, top, count, k, j, out);
    }
}

}  // namespace dense

STABLE_TORCH_LIBRARY_FRAGMENT(spinup, m) { m.def("dense_mm(Tensor a, Tensor b) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(spinup, CPU, m) { m.impl("dense_mm", TORCH_BOX(&product<dense::multiply_rows>)); }
