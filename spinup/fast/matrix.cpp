// What sparse.cpp and dense.cpp share. products.py builds the three as one text, with this first.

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

constexpr int64_t LANES = sizeof(Vector) / sizeof(float);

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

// a @ b, from a function that writes the rows [top, top + count) of it, where count is at most MOST_ROWS.
constexpr int64_t MOST_ROWS = 256;  // so that their sums stay in the second-level cache

template <void (*multiply_rows)(const Matrix& a, const Matrix& b, int64_t top, int64_t count, float* out)>
Tensor product(const Tensor& left, const Tensor& right) {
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
  torch::stable::parallel_for(0, a.rows, 64, [&](int64_t begin, int64_t end) {
    for (int64_t top = begin; top < end; top += MOST_ROWS) multiply_rows(a, b, top, std::min(MOST_ROWS, end - top), out);
  });
  return result;
}

}  // namespace
