/** What the servers do for a request: compute a little, then wait a little. */
public class Work {
    public static long price() {
        long x = System.nanoTime();
        for (int i = 0; i < 200000; i++)
            x = (x ^ x >>> 29) * 0x5851f42d4c957f2dL;
        java.util.concurrent.locks.LockSupport.parkNanos(10000000);
        return x;
    }
}
