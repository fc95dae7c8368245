{
  global: tutti_attach;
  local: *;
};
