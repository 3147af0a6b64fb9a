// The operator spinup::sparse_mm(a, b) = a @ b for float32 matrices, which skips the zeros of `a`. See sparse.py.
//
// Row i of the result is the sum over k of a[i, k] * b[k, :]. It is built from tiles of b that fit the first-level
// cache, with the sums in eight vector registers, and a bit mask that says which k count. Each sum takes its terms in
// the order of k, so AVX2 and AVX-512 give the same bits.

#include <immintrin.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <algorithm>
#include <cstdint>
#include <vector>

using torch::stable::Tensor;

namespace {

#ifdef __AVX512F__
using Vector = __m512;
inline Vector load(const float* from) { return _mm512_loadu_ps(from); }
inline void store(float* to, Vector v) { _mm512_storeu_ps(to, v); }
inline Vector multiply_add(float a, Vector b, Vector c) { return _mm512_fmadd_ps(_mm512_set1_ps(a), b, c); }
inline uint64_t nonzero_lanes(Vector v) { return _mm512_cmp_ps_mask(v, Vector{}, _CMP_NEQ_UQ); }
#else
using Vector = __m256;
inline Vector load(const float* from) { return _mm256_loadu_ps(from); }
inline void store(float* to, Vector v) { _mm256_storeu_ps(to, v); }
inline Vector multiply_add(float a, Vector b, Vector c) { return _mm256_fmadd_ps(_mm256_set1_ps(a), b, c); }
inline uint64_t nonzero_lanes(Vector v) { return _mm256_movemask_ps(_mm256_cmp_ps(v, Vector{}, _CMP_NEQ_UQ)); }
#endif

constexpr int64_t LANES = sizeof(Vector) / sizeof(float), REGISTERS = 8;
constexpr int64_t DEPTH = 64, WIDTH = LANES * REGISTERS;  // a tile's rows, one for each bit of a mask, and its columns
constexpr int64_t MOST_ROWS = 256;  // at a time, so that their sums stay in the second-level cache

template <int64_t LENGTH>
struct alignas(64) Line {
  float at[LENGTH];
};

struct Matrix {
  const float* data;
  int64_t rows, columns, row_stride, column_stride;

  explicit Matrix(const Tensor& t)
      : data(static_cast<const float*>(t.data_ptr())), rows(t.size(0)), columns(t.size(1)),
        row_stride(t.stride(0)), column_stride(t.stride(1)) {}
  const float* at(int64_t row, int64_t column) const { return data + row * row_stride + column * column_stride; }
};

// out[i].at[column + j] = from[j * stride + i], for i and j below 8.
template <int64_t LENGTH>
void transpose_block(const float* from, int64_t stride, Line<LENGTH>* out, int64_t column) {
  for (int half : {0, 4}) {
    __m256 r[4];
    for (int j = 0; j < 4; j++) r[j] = _mm256_loadu2_m128(from + (j + 4) * stride + half, from + j * stride + half);
    __m256 low01 = _mm256_unpacklo_ps(r[0], r[1]), high01 = _mm256_unpackhi_ps(r[0], r[1]);
    __m256 low23 = _mm256_unpacklo_ps(r[2], r[3]), high23 = _mm256_unpackhi_ps(r[2], r[3]);
    _mm256_store_ps(out[half + 0].at + column, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_store_ps(out[half + 1].at + column, _mm256_shuffle_ps(low01, low23, 0xEE));
    _mm256_store_ps(out[half + 2].at + column, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_store_ps(out[half + 3].at + column, _mm256_shuffle_ps(high01, high23, 0xEE));
  }
}

// Copies m[top : top + count, left : left + LENGTH], with zeros past m's last column.
template <int64_t LENGTH>
void pack(const Matrix& m, int64_t top, int64_t count, int64_t left, Line<LENGTH>* out) {
  const int64_t width = std::min(LENGTH, m.columns - left);
  int64_t done_rows = 0, done_columns = 0;
  if (width < LENGTH) std::fill_n(out, count, Line<LENGTH>{});
  if (m.column_stride == 1) {
    for (int64_t i = 0; i < count; i++) std::copy_n(m.at(top + i, left), width, out[i].at);
    return;
  }
  if (m.row_stride == 1) {
    done_rows = count - count % 8, done_columns = width - width % 8;
    for (int64_t j = 0; j < done_columns; j += 8)
      for (int64_t i = 0; i < done_rows; i += 8)
        transpose_block(m.at(top + i, left + j), m.column_stride, out + i, j);
  }
  for (int64_t i = 0; i < count; i++)
    for (int64_t j = i < done_rows ? done_columns : 0; j < width; j++) out[i].at[j] = *m.at(top + i, left + j);
}

// NaN counts as not zero, so that it spreads.
uint64_t nonzero_mask(const Line<DEPTH>& line) {
  uint64_t mask = 0;
  for (int k = 0; k < DEPTH; k += LANES) mask |= nonzero_lanes(load(line.at + k)) << k;
  return mask;
}

// out[0 : WIDTH] = (0 if first else out) + a @ tile
inline void add_row(const Line<DEPTH>& a, uint64_t mask, const Line<WIDTH>* tile, bool first, float* out) {
  Vector sums[REGISTERS];
  for (int r = 0; r < REGISTERS; r++) sums[r] = first ? Vector{} : load(out + r * LANES);
  for (; mask; mask &= mask - 1) {
    const int64_t k = __builtin_ctzll(mask);
    for (int r = 0; r < REGISTERS; r++) sums[r] = multiply_add(a.at[k], load(tile[k].at + r * LANES), sums[r]);
  }
  for (int r = 0; r < REGISTERS; r++) store(out + r * LANES, sums[r]);
}

// Rows [top, top + count) of a @ b.
void multiply_rows(const Matrix& a, const Matrix& b, int64_t top, int64_t count, float* out) {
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

Tensor sparse_mm(const Tensor& left, const Tensor& right) {
  for (const Tensor* t : {&left, &right})
    STD_TORCH_CHECK(t->dim() == 2 && t->scalar_type() == torch::headeronly::ScalarType::Float, "needs float32 matrices");
  const Matrix a(left), b(right);
  STD_TORCH_CHECK(a.columns == b.rows && a.columns > 0, "the matrices do not fit each other");
  const int64_t sizes[] = {a.rows, b.columns}, strides[] = {b.columns, 1};
  AtenTensorHandle handle;
  TORCH_ERROR_CODE_CHECK(
      aoti_torch_empty_strided(2, sizes, strides, aoti_torch_dtype_float32(), aoti_torch_device_type_cpu(), 0, &handle));
  Tensor result(handle);
  float* out = static_cast<float*>(result.data_ptr());
  torch::stable::parallel_for(0, a.rows, DEPTH, [&](int64_t begin, int64_t end) {
    for (int64_t top = begin; top < end; top += MOST_ROWS) multiply_rows(a, b, top, std::min(MOST_ROWS, end - top), out);
  });
  return result;
}

}  // namespace

STABLE_TORCH_LIBRARY(spinup, m) { m.def("sparse_mm(Tensor a, Tensor b) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(spinup, CPU, m) { m.impl("sparse_mm", TORCH_BOX(&sparse_mm)); }
