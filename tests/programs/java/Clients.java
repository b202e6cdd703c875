import java.net.http.HttpClient;
import java.util.ArrayList;
import java.util.List;

/** Builds an HTTP client every 100 ms and keeps it, and with it a thread. Sends no request. */
public class Clients {
    static final List<HttpClient> kept = new ArrayList<>();

    static void connect() {
        kept.add(HttpClient.newBuilder().build()); // build
    }

    public static void main(String[] args) throws Exception {
        while (true) {
            connect();
            if (kept.size() == 1)
                System.out.println("ready");
            Thread.sleep(100);
        }
    }
}
