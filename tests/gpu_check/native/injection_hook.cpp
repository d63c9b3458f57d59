// The driver can only inject a library. This one passes the call on to the program that loaded it.
extern "C" {

void (*injection_hook)() = nullptr;

int InitializeInjection() {
  if (injection_hook != nullptr) injection_hook();
  return 1;
}
}
