"""Every kind of array, with its phase codes and its channels' gains."""
