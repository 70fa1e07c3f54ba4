// Runs plugin.c.
void plugin_main(void);

int main(void) {
  plugin_main();
  return 0;
}
