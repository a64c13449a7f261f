#ifdef GRUNNING_BOOST_ASIO
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
namespace asio = boost::asio;
#else
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#endif
#include <grunning/asio.hpp>

int main()
try {
	asio::io_context context;
	grunning::account tenant("tenant");
	grunning_account *seen = nullptr;

	asio::post(grunning::billed_executor(context.get_executor(), tenant),
		   [&seen] { seen = grunning_account_current(); });
	context.run();
	return seen != tenant.get();
} catch (const std::exception &) {
	return 2;
}
