#include "writers/segment/block_encoder.hpp"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <new>
#include <stdexcept>

namespace gputape::segment {
namespace {

constexpr int kCompressionLevel = 1;
// zstd starts new entropy tables at a flush. Smaller columns do not repay their own.
constexpr size_t kOwnEntropyTablesFrom = 256;

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) {
    throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(result));
  }
  return result;
}

// In the job, operator new is libtrace.so's own heap.
constexpr ZSTD_customMem kFromOperatorNew = {
    [](void* /*state*/, size_t size) { return operator new(size, std::nothrow); },
    [](void* /*state*/, void* memory) { operator delete(memory); }, nullptr};

// A column of numbers either repeats at length or has no matches worth finding, so the search takes
// strides, unless the block is largely text. Strides would turn off the entropy coding of literals,
// which is what shrinks the magnitudes. 0 is a parameter's default.
void choose_search(ZSTD_CCtx* compressor, bool is_largely_text) {
  checked(ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, is_largely_text ? 0 : 7));
  checked(ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, is_largely_text ? 0 : 5));
  checked(ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, 1));
}

bool only_zeros(std::string_view column) {
  return column.empty() || (column[0] == '\0' && column.starts_with(column.substr(1)));
}

// Adds the table to the directory and its columns to the pieces. A column left out reads as zeros.
void describe(const TableColumns& table, ByteWriter& directory,
              std::vector<std::string_view>& pieces) {
  std::vector<uint32_t> kept;
  for (uint32_t id = 0; id < kKnownColumns; ++id) {
    if (!only_zeros(table.column(id))) kept.push_back(id);
  }
  directory.number(table.kind());
  directory.number(0);
  directory.number(table.rows());
  directory.number(table.entry_count());
  directory.number(kept.size());
  for (const uint32_t id : kept) {
    directory.number(id);
    directory.number(id >= kGapMagnitudeColumn ? kRequired : 0);
    directory.number(table.column(id).size());
    pieces.push_back(table.column(id));
  }
}

}  // namespace

void BlockEncoder::FreeCompressor::operator()(ZSTD_CCtx_s* compressor) const {
  ZSTD_freeCCtx(compressor);
}

BlockEncoder::BlockEncoder(size_t rows_when_full)
    : rows_when_full_(std::min(rows_when_full, kRowsWhenFull)),
      compressor_(ZSTD_createCCtx_advanced(kFromOperatorNew)) {
  if (!compressor_) throw std::bad_alloc();
  checked(ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kCompressionLevel));
  checked(ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1));
}

std::vector<uint32_t> BlockEncoder::threads() const {
  std::vector<uint32_t> threads;
  for (const auto* lanes : {&std::get<TableEncoder<Call>>(tables_).lane_keys(),
                            &std::get<TableEncoder<Range>>(tables_).lane_keys(),
                            &std::get<TableEncoder<OpenRange>>(tables_).lane_keys()}) {
    threads.insert(threads.end(), lanes->begin(), lanes->end());
  }
  std::sort(threads.begin(), threads.end());
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  return threads;
}

SealedBlock BlockEncoder::seal(ClockPair now) {
  std::vector<TableColumns*> tables;
  std::apply([&](auto&... encoders) { tables = {&encoders.table()...}; }, tables_);
  std::erase_if(tables, [](const TableColumns* table) { return table->rows() == 0; });
  for (TableColumns* table : tables) table->code_batch();

  ByteWriter directory;
  std::vector<std::string_view> pieces = {{}, texts_.lengths(), texts_.bytes()};
  directory.number(texts_.count());
  directory.number(texts_.lengths().size());
  directory.number(texts_.bytes().size());
  directory.number(tables.size());
  for (const TableColumns* table : tables) describe(*table, directory, pieces);
  pieces.front() = directory.view();

  size_t payload_size = 0;
  for (const std::string_view piece : pieces) payload_size += piece.size();
  choose_search(compressor_.get(), texts_.bytes().size() > payload_size / 5);
  SealedBlock block{.header = {}, .compressed = compress(pieces, payload_size)};
  block.header.flags = flags_;
  block.header.records = records_;
  block.header.first = std::min(first_, last_);
  block.header.last = last_;
  block.header.sealed = now;
  block.header.compressed_size = static_cast<uint32_t>(block.compressed.size());
  block.header.payload_size = static_cast<uint32_t>(payload_size);

  std::apply([](auto&... encoders) { (encoders.clear(), ...); }, tables_);
  texts_.clear();
  rows_ = records_ = flags_ = 0;
  first_ = kMaxTime;
  last_ = 0;
  return block;
}

std::string BlockEncoder::compress(const std::vector<std::string_view>& pieces, size_t total_size) {
  constexpr size_t kFlushOverhead = 16;
  compressed_.resize(std::max(compressed_.size(),
                              ZSTD_compressBound(total_size) + pieces.size() * kFlushOverhead));
  ZSTD_outBuffer out{compressed_.data(), compressed_.size(), 0};
  checked(ZSTD_CCtx_setPledgedSrcSize(compressor_.get(), total_size));
  const auto feed = [&](std::string_view piece, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{piece.data(), piece.size(), 0};
    const size_t pending = checked(ZSTD_compressStream2(compressor_.get(), &out, &in, directive));
    if (in.pos != in.size || (directive != ZSTD_e_continue && pending != 0)) {
      throw std::runtime_error("zstd: output larger than its bound");
    }
  };
  for (const std::string_view piece : pieces) {
    const bool large = piece.size() >= kOwnEntropyTablesFrom;
    if (large) feed({}, ZSTD_e_flush);
    feed(piece, large ? ZSTD_e_flush : ZSTD_e_continue);
  }
  feed({}, ZSTD_e_end);
  return {compressed_.data(), out.pos};
}

}  // namespace gputape::segment
