#include "bootstrap/pmix_client.h"

#include <dlfcn.h>
#include <pmix.h>

#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bootstrap/store_exchange.h"

namespace tutti::core {
namespace {

constexpr char kLibrary[] = "libpmix.so.2";
constexpr char kPad = '.';  // Precedes each rank's bytes, so that no value is empty.

struct PmixCalls {
  decltype(&PMIx_Init) init;
  decltype(&PMIx_Finalize) finalize;
  decltype(&PMIx_Put) put;
  decltype(&PMIx_Commit) commit;
  decltype(&PMIx_Fence) fence;
  decltype(&PMIx_Get) get;
  decltype(&PMIx_Error_string) error_string;
};

absl::StatusOr<PmixCalls> LoadPmix() {
  // Global, for the sake of its plug-ins. It is never unloaded.
  void* library = dlopen(kLibrary, RTLD_NOW | RTLD_GLOBAL);
  const auto find = [&]<class Call>(const char* name, Call& call) {
    call = reinterpret_cast<Call>(dlsym(library, name));
    return call != nullptr;
  };
  PmixCalls calls{};
  if (library != nullptr && find("PMIx_Init", calls.init) &&
      find("PMIx_Finalize", calls.finalize) && find("PMIx_Put", calls.put) &&
      find("PMIx_Commit", calls.commit) && find("PMIx_Fence", calls.fence) &&
      find("PMIx_Get", calls.get) && find("PMIx_Error_string", calls.error_string)) {
    return calls;
  }
  return Error(Fault::kSystem, absl::StrCat("the launcher offers PMIx, but ", dlerror(),
                                            "; add its folder to LD_LIBRARY_PATH"));
}

// PMIx's own macro for this calls functions that differ between its versions.
struct ReleaseValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
  }
};
using Value = std::unique_ptr<pmix_value_t, ReleaseValue>;

class PmixClient final : public StoreExchange {
 public:
  explicit PmixClient(const PmixCalls& pmix) : pmix_(pmix) {}
  ~PmixClient() override {
    if (greeted_) pmix_.finalize(nullptr, 0);
  }

  absl::Status Greet();

  int rank() const override { return static_cast<int>(self_.rank); }
  int size() const override { return size_; }

 private:
  absl::Status Check(const std::string& action, pmix_status_t code) const;
  static std::string KeyOf(int round) { return absl::StrCat("tutti.", round); }
  absl::Status Put(int round, const std::string& bytes) override;
  absl::Status Barrier() override;
  absl::StatusOr<std::string> Get(int round, int rank) override;
  absl::StatusOr<Value> GetValue(pmix_rank_t rank, const std::string& key,
                                 pmix_data_type_t type) const;

  PmixCalls pmix_;
  pmix_proc_t self_{};
  bool greeted_ = false;
  int size_ = 0;
};

absl::Status PmixClient::Greet() {
  if (absl::Status status = Check("PMIx_Init", pmix_.init(&self_, nullptr, 0)); !status.ok()) {
    return status;
  }
  greeted_ = true;
  const absl::StatusOr<Value> size = GetValue(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32);
  if (size.ok()) size_ = static_cast<int>((*size)->data.uint32);
  return size.status();
}

absl::StatusOr<std::string> PmixClient::Get(int round, int rank) {
  const absl::StatusOr<Value> value = GetValue(rank, KeyOf(round), PMIX_BYTE_OBJECT);
  if (!value.ok()) return value.status();
  const pmix_byte_object_t& padded = (*value)->data.bo;
  return std::string(padded.bytes, padded.size).erase(0, sizeof(kPad));
}

absl::Status PmixClient::Check(const std::string& action, pmix_status_t code) const {
  if (code == PMIX_SUCCESS) return absl::OkStatus();
  return Error(Fault::kSystem, absl::StrCat(action, " failed: ", pmix_.error_string(code)));
}

absl::Status PmixClient::Put(int round, const std::string& bytes) {
  std::string padded = kPad + bytes;
  pmix_value_t value{};
  value.type = PMIX_BYTE_OBJECT;
  value.data.bo = {.bytes = padded.data(), .size = padded.size()};
  const absl::Status status =
      Check("PMIx_Put", pmix_.put(PMIX_GLOBAL, KeyOf(round).c_str(), &value));
  return status.ok() ? Check("PMIx_Commit", pmix_.commit()) : status;
}

absl::Status PmixClient::Barrier() {
  pmix_info_t collect{};
  std::memcpy(collect.key, PMIX_COLLECT_DATA, sizeof(PMIX_COLLECT_DATA));
  collect.value.type = PMIX_BOOL;
  collect.value.data.flag = true;
  return Check("PMIx_Fence", pmix_.fence(nullptr, 0, &collect, 1));
}

absl::StatusOr<Value> PmixClient::GetValue(pmix_rank_t rank, const std::string& key,
                                           pmix_data_type_t type) const {
  pmix_proc_t owner = self_;
  owner.rank = rank;
  pmix_value_t* found = nullptr;
  pmix_status_t code = pmix_.get(&owner, key.c_str(), nullptr, 0, &found);
  Value value(found);
  if (code == PMIX_SUCCESS && value->type != type) code = PMIX_ERR_TYPE_MISMATCH;
  if (code != PMIX_SUCCESS) return Check("PMIx_Get of " + key, code);
  return value;
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmix() {
  const absl::StatusOr<PmixCalls> calls = LoadPmix();
  if (!calls.ok()) return calls.status();
  auto client = std::make_unique<PmixClient>(*calls);
  if (absl::Status status = client->Greet(); !status.ok()) return status;
  return client;
}

}  // namespace tutti::core
