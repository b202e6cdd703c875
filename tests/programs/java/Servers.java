import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** Three HTTP servers on loopback, whose ports it prints, and three kinds of background work. */
public class Servers {
    static final InetSocketAddress ANY_PORT =
        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    static class Jetty extends AbstractHandler {
        @Override
        public void handle(String path, Request base, HttpServletRequest request,
                           HttpServletResponse response) {
            Work.price();
            base.setHandled(true);
        }

        static int serve() throws Exception {
            Server server = new Server(ANY_PORT);
            server.setHandler(new Jetty());
            server.start();
            return server.getURI().getPort();
        }
    }

    static class Netty extends SimpleChannelInboundHandler<HttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpRequest request) {
            Work.price();
            context.writeAndFlush(
                new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.NO_CONTENT));
        }

        static int serve() throws Exception {
            Channel channel = new ServerBootstrap()
                .group(new NioEventLoopGroup(2))
                .channel(NioServerSocketChannel.class)
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel client) {
                        client.pipeline().addLast(new HttpServerCodec(), new Netty());
                    }
                })
                .bind(ANY_PORT).sync().channel();
            return ((InetSocketAddress) channel.localAddress()).getPort();
        }
    }

    static class Jdk {
        static void handle(HttpExchange exchange) throws IOException {
            Work.price();
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        }

        static int serve() throws IOException {
            HttpServer server = HttpServer.create(ANY_PORT, 0);
            server.createContext("/", Jdk::handle);
            server.setExecutor(Executors.newFixedThreadPool(2));
            server.start();
            return server.getAddress().getPort();
        }
    }

    static class Tick extends TimerTask {
        @Override
        public void run() {
            Work.price();
        }
    }

    static void scheduled() {
        Work.price();
    }

    static void queued() {
        while (true)
            Work.price();
    }

    public static void main(String[] args) throws Exception {
        String ports = Jetty.serve() + " " + Netty.serve() + " " + Jdk.serve();
        new Timer().schedule(new Tick(), 0, 1);
        Executors.newScheduledThreadPool(1)
            .scheduleWithFixedDelay(Servers::scheduled, 0, 1, TimeUnit.MILLISECONDS);
        Executors.newSingleThreadExecutor().execute(Servers::queued);
        System.out.println(ports);
    }
}
