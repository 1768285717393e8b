// Ticks the name of each operator that goes through torch's dispatcher, in any thread.
//
// The ticks go to a hash table in a file that several processes map at once. So they survive a
// process that never exits cleanly. Nothing here locks or allocates, which makes a fork safe.
// call_table.py reads the table, and gives the compiler SLOTS and NAME_BYTES.

#include <ATen/record_function.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <string_view>

namespace {

struct Table {
  std::atomic<bool> is_called[SLOTS];
  char names[SLOTS][NAME_BYTES];
  std::atomic<size_t> hashes[SLOTS];
};

// A tick here says that a call was lost, because its name found no room.
constexpr size_t LOST_CALL = 0;
constexpr size_t MOST_PROBES = 100;

std::atomic<Table*> current_table;

size_t slot_for(Table& table, std::string_view name) {
  if (name.size() >= NAME_BYTES) return LOST_CALL;
  size_t hash = std::hash<std::string_view>{}(name) | 1;  // Zero marks a free slot.
  for (size_t probe = 0; probe < MOST_PROBES; ++probe) {
    size_t slot = 1 + (hash + probe) % (SLOTS - 1);
    size_t owner = table.hashes[slot];
    if (owner == 0 && table.hashes[slot].compare_exchange_strong(owner, hash)) return slot;
    if (owner == hash) return slot;
  }
  return LOST_CALL;
}

// torch reports other ranges too, such as "autograd::engine::evaluate_function: AddBackward0".
bool is_operator(std::string_view name) {
  size_t separator = name.find("::");
  return separator != name.npos && name.find(':', separator + 2) == name.npos;
}

std::unique_ptr<at::ObserverContext> on_call(const at::RecordFunction& call) {
  std::string_view name = call.name();
  if (!is_operator(name)) return nullptr;
  Table& table = *current_table;
  size_t slot = slot_for(table, name);
  if (!table.is_called[slot]) {
    name.copy(table.names[slot], NAME_BYTES - 1);
    table.is_called[slot] = true;
  }
  return nullptr;
}

}  // namespace

// From now on, tick the calls in the table at `path`. Returns whether that works.
extern "C" bool observe(const char* path) {
  int file = open(path, O_RDWR);
  if (file < 0) return false;
  void* memory = mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return false;
  bool is_first_table = current_table.exchange(static_cast<Table*>(memory)) == nullptr;
  if (is_first_table) {
    at::addGlobalCallback(at::RecordFunctionCallback(on_call).scopes({at::RecordScope::FUNCTION}));
  }
  return true;
}

// False after a test has switched torch's observers off, or removed them.
extern "C" bool is_observing() {
  at::StepCallbacks active = at::getStepCallbacks(at::RecordScope::FUNCTION);
  for (const auto& callback : active.callbacks_) {
    if (callback.start_ == on_call) return true;
  }
  return false;
}
