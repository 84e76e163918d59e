add_executable(test_large test_large.c)
target_link_libraries(test_large PRIVATE test_support)
# Not on the simulator or lavapipe, whose gigabytes would be real.
insitu_add_test(test_large.cpu test_large INSITU_TEST_DEVICE=cpu)
insitu_add_test(test_large.cuda test_large INSITU_TEST_DEVICE=cuda)
