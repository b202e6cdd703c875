import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;

/** A pool of so many idle threads. */
public class Crowd {
    public static void main(String[] args) throws Exception {
        int size = Integer.parseInt(args[0]);
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(size)).prestartAllCoreThreads();
        System.out.println("ready");
        System.in.read();
    }
}
